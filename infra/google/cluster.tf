resource "google_container_cluster" "main" {
  name                     = var.name
  location                 = var.zone
  network                  = google_compute_network.main.id
  subnetwork               = google_compute_subnetwork.nodes.id
  initial_node_count       = 1
  remove_default_node_pool = true
  deletion_protection      = false # it holds nothing that the bucket does not

  ip_allocation_policy {}
  private_cluster_config {
    enable_private_nodes = true
  }
  release_channel {
    channel = "REGULAR"
  }
  maintenance_policy {
    recurring_window {
      start_time = var.maintenance_window.start
      end_time   = var.maintenance_window.end
      recurrence = var.maintenance_window.recurrence
    }
  }
  workload_identity_config {
    workload_pool = "${var.project}.svc.id.goog"
  }
  node_config {
    disk_type       = "pd-standard"
    disk_size_gb    = 50
    service_account = google_service_account.nodes.email
  }
  lifecycle {
    ignore_changes = [node_config] # of the default pool, which is removed
  }
  depends_on = [google_project_iam_member.nodes]
}

locals {
  # Only the worker's small machine is always on. The update waits for days, so CPUs are not spot.
  pools = {
    worker = { machine = "e2-standard-2", least = 1, most = 1, disk_gb = 50 }
    cpu    = { machine = var.cpu_machine, least = 0, most = var.max_cpu_machines, disk_gb = 200 }
    gpu    = { machine = var.gpu_machine.type, least = 0, most = var.max_gpus, disk_gb = 200 }
  }
}

resource "google_container_node_pool" "each" {
  for_each           = local.pools
  name               = each.key
  cluster            = google_container_cluster.main.id
  initial_node_count = each.value.least

  autoscaling {
    min_node_count = each.value.least
    max_node_count = each.value.most
  }
  node_config {
    machine_type    = each.value.machine
    disk_size_gb    = each.value.disk_gb
    disk_type       = var.disk_type
    spot            = each.key == "gpu" && var.spot_gpus
    service_account = google_service_account.nodes.email
    oauth_scopes    = ["https://www.googleapis.com/auth/cloud-platform"]
    workload_metadata_config {
      mode = "GKE_METADATA"
    }
    # GKE sets this only if another pool exists already. Without it, system pods keep a GPU up.
    dynamic "taint" {
      for_each = each.key == "gpu" ? ["nvidia.com/gpu"] : []
      content {
        key    = taint.value
        value  = "present"
        effect = "NO_SCHEDULE"
      }
    }
    dynamic "guest_accelerator" {
      for_each = each.key == "gpu" ? [var.gpu_machine.accelerator] : []
      content {
        type  = guest_accelerator.value
        count = 1
        gpu_driver_installation_config {
          gpu_driver_version = "LATEST" # CUDA 13 needs 580 or later
        }
      }
    }
  }
}
