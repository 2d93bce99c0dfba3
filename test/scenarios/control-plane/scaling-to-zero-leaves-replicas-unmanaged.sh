#!/usr/bin/env bash
# After a scale to zero nobody manages the replicas, nor after the next scale, so an apply meets no conflict.
source "$SCENARIO_LIB"

statefulset web 1 | k apply --server-side -f -
k scale statefulset web --replicas 0
k scale statefulset web --replicas 2
statefulset web 1 | k apply --server-side -f -
now 1 get statefulset/web '{.spec.replicas}'
