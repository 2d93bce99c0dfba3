# A namespace with a StatefulSet, and a Deployment on a claim.
terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

variable "name" {}
variable "class" {}
variable "set" { default = "db" }
variable "service" { default = "db" }
variable "replicas" { default = 1 }
variable "when_scaled" { default = "Retain" }
variable "when_deleted" { default = "Retain" }
variable "has_set" { default = true }
variable "has_web" { default = false }
variable "claim" { default = "uploads" }
variable "note" { default = "first" }

resource "kubernetes_namespace_v1" "own" {
  metadata { name = var.name }
}

resource "kubernetes_stateful_set_v1" "db" {
  count = var.has_set ? 1 : 0
  metadata {
    name      = var.set
    namespace = kubernetes_namespace_v1.own.metadata[0].name
  }
  spec {
    service_name          = var.service
    replicas              = var.replicas
    pod_management_policy = "Parallel"
    persistent_volume_claim_retention_policy {
      when_scaled  = var.when_scaled
      when_deleted = var.when_deleted
    }
    selector { match_labels = { app = "db" } }
    template {
      metadata { labels = { app = "db" } }
      spec {
        termination_grace_period_seconds = 1
        container {
          name  = "main"
          image = "busybox:1.36"
          env {
            name  = "NOTE"
            value = var.note
          }
          volume_mount {
            name       = "data"
            mount_path = "/data"
          }
        }
        volume {
          name = "scratch"
          empty_dir {}
        }
      }
    }
    volume_claim_template {
      metadata { name = "data" }
      spec {
        access_modes       = ["ReadWriteOnce"]
        storage_class_name = var.class
        resources { requests = { storage = "1Gi" } }
      }
    }
  }
}

resource "kubernetes_persistent_volume_claim_v1" "uploads" {
  count = var.has_web ? 1 : 0
  metadata {
    name      = var.claim
    namespace = kubernetes_namespace_v1.own.metadata[0].name
  }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = var.class
    resources { requests = { storage = "1Gi" } }
  }
  lifecycle { create_before_destroy = true }
}

resource "kubernetes_deployment_v1" "web" {
  count = var.has_web ? 1 : 0
  metadata {
    name      = "web"
    namespace = kubernetes_namespace_v1.own.metadata[0].name
  }
  spec {
    strategy { type = "Recreate" }
    selector { match_labels = { app = "web" } }
    template {
      metadata { labels = { app = "web" } }
      spec {
        termination_grace_period_seconds = 1
        container {
          name  = "main"
          image = "busybox:1.36"
          volume_mount {
            name       = "data"
            mount_path = "/data"
          }
        }
        volume {
          name = "data"
          persistent_volume_claim { claim_name = kubernetes_persistent_volume_claim_v1.uploads[0].metadata[0].name }
        }
      }
    }
  }
}
