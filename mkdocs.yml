site_name: podledger
site_dir: build/site
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false # It would be loaded from another host.
plugins: [search]
hooks: [tests/docs/site_hook.py]
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
not_in_nav: /tests/

# Paths start at the root of the repository: see the hook.
nav:
- Home: README.md
- Contents: docs/README.md
- Start:
  - Check a repository: docs/start/repositories.md
  - Gate a pull request: docs/start/gate.md
  - Read a cluster: docs/start/cluster.md
  - What a report did not look at: docs/start/complete.md
- Guides:
  - Size a quota: docs/guides/quota.md
  - CronJobs: docs/guides/cronjobs.md
  - Review a change: docs/guides/diff.md
  - Pending Pods: docs/guides/fit.md
  - Kueue and gangs: docs/guides/queues.md
  - Node upgrades: docs/guides/drain.md
  - How full the nodes are: docs/guides/nodes.md
  - What if: docs/guides/what-if.md
  - Choose machines: docs/guides/plan.md
  - Prices: docs/guides/prices.md
  - Rightsize: docs/guides/rightsize.md
  - Usage history: docs/guides/history.md
  - Serverless bills: docs/guides/serverless.md
  - The HTML report: docs/guides/html.md
- Reference:
  - Commands: docs/reference/commands.md
  - Rules: docs/reference/rules.md
  - podledger.toml: docs/reference/settings.md
  - Input: docs/reference/input.md
  - Output: docs/reference/output.md
  - Library: docs/reference/library.md
- How it is modelled:
  - What a Pod is charged: docs/model/accounting.md
  - Admission: docs/model/admission.md
  - Refusals: docs/model/refusals.md
  - Policies: docs/model/policies.md
  - Injectors: docs/model/injectors.md
  - Operators: docs/model/operators.md
  - Devices: docs/model/devices.md
  - Node autoscalers: docs/model/autoscalers.md
  - Allocatable and eviction: docs/model/allocatable.md
  - Platforms: docs/model/platforms.md
  - Cgroups: docs/model/cgroups.md
- Project:
  - Changelog: CHANGELOG.md
  - Contributing: CONTRIBUTING.md
  - Architecture: docs/project/architecture.md
  - Performance: docs/project/performance.md
