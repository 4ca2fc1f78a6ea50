"""Throwaway certificates, made by the openssl command."""

import subprocess


def _new_certificate(stem, subject, *flags):
    cert, key = stem.with_suffix(".crt"), stem.with_suffix(".key")
    command = [
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ec",
        "-pkeyopt",
        "ec_paramgen_curve:P-256",
        "-nodes",
        "-days",
        "2",
    ]
    subprocess.run([*command, "-subj", subject, "-out", cert, "-keyout", key, *flags], check=True, capture_output=True)
    return cert, key


class Authority:
    """`cert` is the path of its own certificate."""

    def __init__(self, folder):
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self.cert, self._key = _new_certificate(folder / "authority", f"/CN={folder.name}")

    def issue(self, name, hosts="DNS:localhost,IP:127.0.0.1"):
        """The paths of a certificate, for a server or a client, and of its key."""
        extensions = ["-addext", f"subjectAltName={hosts}", "-addext", "basicConstraints=CA:FALSE"]
        return _new_certificate(self._folder / name, f"/CN={name}", "-CA", self.cert, "-CAkey", self._key, *extensions)

    def server_flags(self, **options):
        cert, key = self.issue("server", **options)
        return [f"--tls-cert={cert}", f"--tls-key={key}"]
