#!/bin/sh
# Runs linalgd. If it would only refuse the image's address for want of credentials, says how to give them to Docker.
set -eu

needs_hint() {
  [ "${LINALGD_LISTEN:-}" = 0.0.0.0:50051 ] || return 1
  [ -z "${LINALGD_TOKEN_FILE:-}${LINALGD_TLS_CLIENT_CA:-}${LINALGD_ALLOW_UNAUTHENTICATED:-}${LINALGD_CONFIG:-}" ] ||
    return 1
  for flag; do
    case ${flag%%=*} in
      --token-file | --tls-client-ca | --allow-unauthenticated | --config | --listen | --check | --help | -h | --version)
        return 1
        ;;
    esac
  done
}

needs_hint "$@" || exec linalgd "$@"

gpus='' image=linalgd
[ "${LINALGD_DEVICE:-}" != gpu ] || gpus=' --gpus all' image=linalgd:cuda
cat >&2 <<END
This image listens on all of its addresses, so it must be told who may call it.

For this machine and its containers alone:
  docker run --rm$gpus -p 127.0.0.1:50051:50051 $image --allow-unauthenticated

For callers with a token, from a file of name:token lines that user 10001 can read:
  docker run --rm$gpus -p 50051:50051 -v "\$PWD/tokens:/run/tokens:ro" $image --token-file /run/tokens

Tokens cross the network in the clear unless you add --tls-cert and --tls-key.
END
exit 2
