"""Expansion: charts, overlays and the objects of Flux and Argo CD become the objects that would be applied.

`stage.expand` is the way in. Everything that a source holds is a possible *root*. `following` renders the roots, and
then each *pointer* in what comes out: a Flux or Argo CD object that points to more. A root that another one uses is
dropped, so that it counts once. `environments` groups the roots that are left, and each group becomes an Inventory.

The adapters are `helm`, `kustomize`, `flux`, `flux_helm`, `flux_operator`, `argo` and `application_sets`. Each fills an
`Output`, raises InputError for a source that is broken, and raises NotFollowed for one that cannot be followed from
here. `flux_apply` and `argo_sync` then do to the objects what those tools do before they apply them.
"""
