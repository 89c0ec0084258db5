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

variable "max_gpus" {
  description = "The most spot GPUs at once."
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

variable "max_cpu_machines" {
  type    = number
  default = 5
}
