# Each case stands alone. It is applied with `after` false, and then planned, previewed and applied with it true.
terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
    helm       = { source = "registry.terraform.io/hashicorp/helm" }
  }
}

variable "after" { type = bool }

resource "terraform_data" "late" {
  input = var.after ? "second" : "first"
}

resource "kubernetes_storage_class_v1" "class" {
  for_each = toset(["Delete", "Retain"])
  metadata { name = "tf-${lower(each.key)}" }
  storage_provisioner = "local.csi.stowage"
  reclaim_policy      = each.key
}

resource "kubernetes_namespace_v1" "loose" {
  metadata { name = "tf-loose" }
}

locals {
  class     = kubernetes_storage_class_v1.class["Delete"].metadata[0].name
  kept      = kubernetes_storage_class_v1.class["Retain"].metadata[0].name
  namespace = kubernetes_namespace_v1.loose.metadata[0].name
}

module "scaled" {
  source      = "./app"
  name        = "tf-scaled"
  class       = local.class
  when_scaled = "Delete"
  replicas    = var.after ? 1 : 2
}

module "scaled_and_kept" {
  source   = "./app"
  name     = "tf-scaled-and-kept"
  class    = local.class
  replicas = var.after ? 0 : 1
}

module "replaced" {
  source       = "./app"
  name         = "tf-replaced"
  class        = local.class
  when_deleted = "Delete"
  set          = var.after ? "database" : "db"
}

module "replaced_and_kept" {
  source  = "./app"
  name    = "tf-replaced-and-kept"
  class   = local.class
  service = var.after ? "other" : "db"
}

module "restarted" {
  source       = "./app"
  name         = "tf-restarted"
  class        = local.class
  when_deleted = "Delete"
  note         = terraform_data.late.output
}

module "dropped" {
  source = "./app"
  count  = var.after ? 0 : 1
  name   = "tf-dropped"
  class  = local.class
}

module "moved_to_new_claim" {
  source  = "./app"
  name    = "tf-new-claim"
  class   = local.class
  has_set = false
  has_web = true
  claim   = var.after ? "files" : "uploads"
}

resource "kubernetes_persistent_volume_claim_v1" "claim" {
  for_each = {
    reclassed = var.after ? local.kept : local.class
    released  = var.after ? local.class : local.kept
    labelled  = local.class
  }
  metadata {
    name      = each.key
    namespace = local.namespace
    labels    = { note = terraform_data.late.output }
  }
  spec {
    access_modes       = ["ReadWriteOnce"]
    storage_class_name = each.value
    resources { requests = { storage = "1Gi" } }
  }
}

resource "kubernetes_manifest" "claim" {
  for_each = toset(var.after ? ["manifest-kept", "manifest-renamed"] : ["manifest-kept", "manifest-dropped", "manifest-renamed"])
  manifest = {
    apiVersion = "v1"
    kind       = "PersistentVolumeClaim"
    metadata = {
      name      = var.after && each.key == "manifest-renamed" ? "manifest-new" : each.key
      namespace = local.namespace
      labels    = { after = tostring(var.after) }
    }
    spec = { accessModes = ["ReadWriteOnce"], storageClassName = local.class, resources = { requests = { storage = "1Gi" } } }
  }
}

resource "kubernetes_labels" "namespace" {
  count       = var.after ? 0 : 1
  api_version = "v1"
  kind        = "Namespace"
  metadata { name = "default" }
  labels = { team = "shop" }
}

resource "helm_release" "dropped" {
  for_each  = var.after ? {} : { dropped = false, annotated = true }
  name      = each.key
  namespace = local.namespace
  chart     = "./chart"
  values    = [yamlencode({ class = local.class, keep = each.value })]
}

resource "helm_release" "disabled" {
  name          = "disabled"
  namespace     = local.namespace
  chart         = "./chart"
  set           = [{ name = "class", value = local.class }, { name = "enabled", value = !var.after }]
  set_sensitive = [{ name = "note", value = "the-password" }]
}

resource "helm_release" "renamed" {
  name      = var.after ? "new-name" : "renamed"
  namespace = local.namespace
  chart     = "./chart"
  set       = [{ name = "class", value = local.class }]
}

resource "helm_release" "noted" {
  name      = "noted"
  namespace = local.namespace
  chart     = "./chart"
  set       = [{ name = "class", value = local.class }, { name = "note", value = terraform_data.late.output }]
}

resource "helm_release" "unknown" {
  name      = "unknown"
  namespace = local.namespace
  chart     = "./chart"
  set       = [{ name = "class", value = local.class }, { name = "claim", value = terraform_data.late.output }]
}
