variable "project" {
  description = "The id of a project that has billing enabled."
  type        = string
}

variable "zone" {
  description = "It must offer `gpu_machine`. The bucket and the registry go in its region."
  type        = string
  default     = "us-central1-a"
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

variable "gpu_machine" {
  description = "A machine type with one GPU, and that GPU."
  type        = object({ type = string, accelerator = string })
  default     = { type = "a2-highgpu-1g", accelerator = "nvidia-tesla-a100" }
}

variable "cpu_machine" {
  description = "It must have more memory than the largest job asks for."
  type        = string
  default     = "e2-highmem-8"
}

variable "disk_type" {
  description = "Of the nodes. Newer machine series may need pd-balanced, which counts against the SSD quota: 250 to 500 GB in a new project."
  type        = string
  default     = "pd-standard"
}

variable "maintenance_window" {
  description = "When GKE may upgrade nodes, and so interrupt jobs. GKE asks for 48 hours in any 32 days. By default it is the weekend's nights, in UTC."
  type        = object({ start = string, end = string, recurrence = string })
  default     = { start = "2025-01-04T00:00:00Z", end = "2025-01-04T08:00:00Z", recurrence = "FREQ=WEEKLY;BYDAY=SA,SU" }
}

variable "max_cpu_machines" {
  type    = number
  default = 5
}
