"""Expansion: charts, overlays and the objects of Flux and Argo CD become the objects that would be applied.

`stage.expand` is the way in, and goes through these steps:

1. Everything that a source holds is a possible *root*. `declared` makes one of it for each of its environments.
2. `discovery` decides which roots are deployed. It has `following` render them, and then each *pointer* in what comes
   out: a Flux or Argo CD object that points to more. A root with all that it led to is a *tree*.
3. `environments` groups the trees, `parts` divides a group by cluster, and `collecting` makes an Inventory of each.

For `--base`, `focus` renders only the environments that a change touches, and `replay` the same of the old side.

The adapters are `helm`, `kustomize`, `helmfile`, `commands`, `flux`, `flux_helm`, `flux_operator`, `argo` and
`application_sets`. Each fills an `Output`, raises InputError for a source that is broken, and raises NotFollowed for
one that cannot be followed from here. Either failure is kept as a value, and ends nothing else. `flux_apply` and
`argo_sync` do to the objects what those tools do before they apply them.

A new kind of pointer is a function `follow(pointer, output)`. List it in `output.POINTER_KINDS`, `following._ADAPTERS`
and the patterns of `inputs.feeds`, and in `hints.FOLDER_KINDS` if it may apply folders of the repository.

Plain manifests never import this package.
"""
