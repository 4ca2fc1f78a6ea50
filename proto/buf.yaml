version: v2
lint:
  use:
    - STANDARD
    - COMMENT_ENUM
    - COMMENT_ENUM_VALUE
    - COMMENT_FIELD
    - COMMENT_MESSAGE
    - COMMENT_RPC
  except:
    - SERVICE_SUFFIX # The service is linalg.v1.LinearAlgebra.
breaking:
  use:
    - FILE
