image: ""  # the CPU image
pool: tradewind  # as `deploy.pool`
secret: prefect  # holds PREFECT_API_URL, and PREFECT_API_KEY or PREFECT_API_AUTH_STRING
imagePullSecrets: []  # names of Secrets for a private registry. The jobs' account gets them too
server:  # a Prefect server of your own, in place of Prefect Cloud
  enabled: false
  storage: 10Gi
  storageClass: ""  # by default the cluster's
jobAnnotations: {}  # for the jobs' service account, to tie it to a cloud identity
eks:  # on EKS Auto Mode, the pool of GPUs
  gpuFamilies: []
  maxGpus: 0
  spot: true
