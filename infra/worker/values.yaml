image: ""  # the CPU image
pool: tradewind  # as `deploy.pool`
secret: prefect  # holds PREFECT_API_URL, and PREFECT_API_KEY or PREFECT_API_AUTH_STRING
jobAnnotations: {}  # for the jobs' service account, to tie it to a cloud identity
eks:  # on EKS Auto Mode, the pool of spot GPUs
  gpuFamilies: []
  maxGpus: 0
