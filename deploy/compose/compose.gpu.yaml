# Gives the daemon a GPU. Name this after compose.yaml, with a second -f.
services:
  linalgd:
    image: linalgd:cuda
    build:
      target: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
