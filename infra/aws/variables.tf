variable "region" {
  description = "It must offer one of `gpu_families`."
  type        = string
  default     = "us-west-2"
}

variable "bucket" {
  description = "The name of the new bucket. Names are global."
  type        = string
}

variable "name" {
  description = "Of the cluster, its network, the registry and the identities."
  type        = string
  default     = "tradewind"
}

variable "image_tag" {
  description = "Of the images. A pushed tag cannot be replaced: raise it for each upgrade."
  type        = string
  default     = "1"
}

variable "public_results" {
  description = "Let anyone read results/, at your cost. All else stays private."
  type        = bool
  default     = false
}

variable "cors_origins" {
  description = "The web sites whose pages may read the bucket, if `public_results` is set."
  type        = list(string)
  default     = ["*"]
}

variable "spot_gpus" {
  description = "False gives GPUs on demand, which cost more and are not reclaimed."
  type        = bool
  default     = true
}

variable "prefect_server" {
  description = "Run a Prefect server in the cluster, in place of Prefect Cloud."
  type        = bool
  default     = false
}

variable "max_gpus" {
  description = "The most GPUs at once."
  type        = number
  default     = 2
}

variable "gpu_families" {
  description = "Families of instances. The more there are, the sooner a spot machine is found."
  type        = list(string)
  default     = ["g6e", "g6", "g5"]
}
