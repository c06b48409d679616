"""Assumptions about charts, overlays, and what Flux and Argo CD point to."""

from podledger.reports.assumptions.case import Case

_PIPE_IT = "render it elsewhere, and give its output"
_GIVE_A_COMMAND = "give its command under [[render]] in podledger.toml, and add --allow-commands"
_GET_IT = "give it with --charts, or add --fetch"

CASES = (
    Case(
        "unreached-files/kustomization",
        "the kustomization in {folder} does not reach these, so they are not counted: {files}; "
        "add them to it, or leave them out with --exclude",
        leaves_out="file",
    ),
    Case(
        "applied-twice",
        "{file} applies it to the same cluster too, and that version is not judged; leave one out with --exclude",
        leaves_out="part",
    ),
    Case("environments", "the input holds {count} environments, which have to be judged apart", leaves_out="file"),
    Case("chart-not-fetched/absent", f"the chart {{chart}} is not at hand; {_GET_IT}", leaves_out="object"),
    Case(
        "chart-not-fetched/version",
        f"the chart {{chart}} is not at hand, as --charts has only {{versions}}; {_GET_IT}",
        leaves_out="object",
    ),
    Case(
        "chart-not-fetched/failed",
        "helm could not pull the chart {chart} ({reason}); log in with helm, or give it with --charts",
        leaves_out="object",
    ),
    Case(
        "chart-not-fetched/address",
        "the input has no HTTP or OCI address for the chart {chart}; add its repository, or give it with --charts",
        leaves_out="object",
    ),
    Case("chart-version/cached", "the repository of {chart} did not answer, so {version} from the cache is used"),
    Case("chart-version/digest", "{chart} {version} from --charts is taken to have the digest that is asked for"),
    Case("git-source/revision", "it follows {revision} of the repository, and the files at hand are read in its place"),
    Case("git-source/url", "{url} is no remote of this checkout, and is taken for it since the path exists here"),
    Case(
        "not-followed/revision",
        "it takes {path} from {revision} of the repository; add --fetch",
        leaves_out="object",
    ),
    Case("helm-release/recognised", "{chart} is rendered as the installed release {release}; see --release"),
    Case(
        "helm-release/none",
        "{chart} matches none of the state's Helm releases, so it counts as a new one; name its own with --release",
    ),
    Case(
        "helm-release/several",
        "{chart} counts as a new release, since it matches several: {releases}; name one with --release and -n",
        leaves_out="part",
    ),
    Case("helm-version", "charts are rendered with Helm {version}"),
    Case("helm-upgrade/unknown", "charts that differ on an upgrade are rendered as a first install; see --state"),
    Case("helm-upgrade/failed", "{chart} fails as an upgrade without what lookup finds, and is rendered as an install"),
    Case(
        "ignored-differences",
        "Argo CD leaves alone what these name, but the manifest's values are counted: {rules}; use jsonPointers",
    ),
    Case("never-updated", "it is marked IfNotPresent, so Flux leaves it as it is, and that version is counted"),
    Case("flux-controllers", "the Pods of Flux's own controllers, which the Flux operator makes, are not counted"),
    Case("argo-clusters", "Argo CD is taken to know no clusters but {clusters}"),
    Case("helm-lookup/secrets", "the chart {chart} calls lookup for Secrets, and is rendered as if it found none"),
    Case(
        "helm-lookup/objects",
        "the chart {chart} calls lookup, and is rendered as if it found nothing; "
        "for the cluster's answers, pipe in helm template --dry-run=server",
        leaves_out="part",
    ),
    Case("helm-schema", "the schema of {chart} refers to other files, so its values are checked only with --fetch"),
    Case(
        "not-followed/schema",
        "this helm would download the schema of {chart}; add --fetch, or use Helm 3.16 or later",
        leaves_out="object",
    ),
    Case(
        "helm-api-versions",
        "charts are told that these APIs are not served: {groups}; see --api-versions, or give a new snapshot",
    ),
    Case(
        "not-followed/repository",
        "it points to another repository, {url}; add --fetch, or give a checkout of that as a further source",
        leaves_out="object",
    ),
    Case(
        "not-followed/path",
        "it takes {path} from {url}, which is not at hand; add --fetch, or give a checkout of that as a source",
        leaves_out="object",
    ),
    Case("not-followed/source", f"podledger cannot read from {{source}}; {_PIPE_IT}", leaves_out="object"),
    Case(
        "not-followed/include",
        f"it needs {{path}}, which its source copies in from the GitRepository {{name}}; {_PIPE_IT}",
        leaves_out="object",
    ),
    Case(
        "not-followed/clusters",
        "it needs Argo CD's clusters; list them as argo-clusters in podledger.toml, or give their Secrets",
        leaves_out="object",
    ),
    Case(
        "not-followed/inputs",
        "it takes inputs from {source}, which asks a server; give that object, as the cluster has it, with --state",
        leaves_out="object",
    ),
    Case("not-followed/artifact", "it points to the artifact {url}; add --fetch", leaves_out="object"),
    Case(
        "not-followed/download",
        "{url} could not be fetched ({reason}); check its address and revision, or log in with git or docker",
        leaves_out="object",
    ),
    Case("not-followed/reference", "{source} is not in the input; give it with --state", leaves_out="object"),
    Case("not-followed/remote", "Kustomize would download {url}; add --fetch", leaves_out="file"),
    Case("not-followed/kustomization", "{folder} does not build without what was left out of it", leaves_out="file"),
    Case(
        "not-followed/plugin",
        f"{{folder}} needs {{plugin}}, and no plugin is run; {_GIVE_A_COMMAND}",
        leaves_out="object",
    ),
    Case(
        "not-followed/jsonnet",
        f"Jsonnet is not evaluated, so {{file}} is not counted; {_GIVE_A_COMMAND}",
        leaves_out="object",
    ),
    Case(
        "not-followed/helmfile",
        "{file} is a helmfile; add --allow-commands, which runs your helmfile",
        leaves_out="file",
    ),
    Case(
        "not-followed/generator",
        "its {generator} generator is not run; give the Applications that argocd appset generate prints",
        leaves_out="object",
    ),
    Case(
        "not-followed/template",
        f"its template could not be filled ({{reason}}); {_PIPE_IT}",
        leaves_out="object",
    ),
    Case(
        "not-followed/variable",
        "its path or name needs the variable {name}, which is not known; give its ConfigMap with --state",
        leaves_out="object",
    ),
    Case(
        "not-followed/values", "{chart} does not render with the values that are known: {reason}", leaves_out="object"
    ),
    Case(
        "unknown-value/unset",
        "{field} needs the variable {name}, which is not set; set it in postBuild, or give its ConfigMap with --state",
        leaves_out="part",
    ),
    Case(
        "unknown-value/encrypted",
        "{field} is encrypted, so its default is used; decrypt it first, or keep figures out of what is encrypted",
        leaves_out="part",
    ),
    Case(
        "unknown-value/secret",
        "{field} takes text from a Secret ({name}), which is not used; keep it in a ConfigMap",
        leaves_out="part",
    ),
    Case(
        "unknown-value/secret-values",
        "text in a Secret's values changes its workloads, and is not used; keep that part in values or a ConfigMap",
        leaves_out="part",
    ),
    Case(
        "unknown-value/default",
        "{field} needs the variable {name}, which {source} may set; give that with --state",
        leaves_out="part",
    ),
    Case("unknown-value/optional", "the optional {source} is taken to be absent, though it may set {name} for {field}"),
    Case("unknown-value/no-values", "it takes values from {source}; give that with --state", leaves_out="part"),
    Case("unknown-value/no-optional-values", "the optional {source} is taken to be absent; see --state"),
    Case(
        "unknown-value/encrypted-values",
        "the values in {source} are encrypted; decrypt them first, or keep figures out of them",
        leaves_out="part",
    ),
    Case(
        "unknown-value/file",
        "the values file {file} is not in this repository; for a URL, add --fetch",
        leaves_out="part",
    ),
    Case("unknown-value/optional-file", "the optional values file {file} is taken to be absent"),
)
