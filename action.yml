name: podledger
description: Fail a pull request whose Pods Kubernetes would refuse or not roll out, and comment with what it costs.
inputs:
  sources:
    description: Files, folders or charts, one on each line.
    default: .
  state:
    description: What the cluster already has, such as a snapshot, one path on each line.
    default: ""
  fail-on:
    description: The least severity that fails, as --fail-on. With never, the action only warns.
    default: ""
  ignore:
    description: Rules whose findings are left out, as --ignore.
    default: ""
  fetch:
    description: Whether to download the charts, bases and repositories that the sources point to.
    default: "true"
  args:
    description: More options for podledger check, separated by spaces. Quotes mean nothing here.
    default: ""
  check-args:
    description: The same as args.
    default: ""
  base:
    description: >-
      The revision to compare with, or none to fail for old findings too and write no comment.
      By default the base of the pull request or the merge group, and none for any other event.
    default: ""
  comment:
    description: Whether to keep what the change does in a comment on the pull request. It needs pull-requests write.
    default: "true"
  comment-id:
    description: Tells apart the comments of several uses in one pull request.
    default: default
  token:
    description: For the comment.
    default: ${{ github.token }}
runs:
  using: composite
  steps:
  - id: python
    uses: actions/setup-python@v7
    with:
      python-version: "3.11"
      update-environment: false

  - id: install
    name: Install podledger
    shell: bash
    env:
      PYTHON: ${{ steps.python.outputs.python-path }}
    run: |
      # setup-python leaves the job's environment alone, so on a self-hosted runner Python must be shown its library.
      export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
      "$PYTHON" -m venv "$RUNNER_TEMP/podledger"
      "$RUNNER_TEMP/podledger/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/requirements-dev.txt" \
        "$GITHUB_ACTION_PATH"

  - id: base
    name: Find the change, and the revision to compare with
    shell: bash
    env:
      BASE: ${{ inputs.base }}
      EVENT: ${{ github.event_name }}
      PULL: ${{ github.event.pull_request.number }}
      PULL_BASE: ${{ github.event.pull_request.base.sha }}
      PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      GROUP_BASE: ${{ github.event.merge_group.base_sha }}
    run: |
      depth=()
      if [[ $(git rev-parse --is-shallow-repository 2> /dev/null) == true ]]; then depth=(--depth=1); fi
      fetch() {
        git fetch --quiet --no-tags "${depth[@]}" --end-of-options origin "$1" && git rev-parse 'FETCH_HEAD^{commit}'
      }
      # Unlike rev-parse, this works in a shallow clone.
      parent() { git cat-file commit "$1" | sed -n "/^$/q; $(($2 + 1))s/^parent //p"; }
      is_trial_merge() { [[ -n $PULL_HEAD && $(parent "$1" 2) == "$PULL_HEAD" ]]; }

      change=HEAD
      if [[ $EVENT == pull_request_target && $(git rev-parse HEAD) != "$PULL_HEAD" ]] && ! is_trial_merge HEAD; then
        # This event checks out the base. GitHub makes its trial merge a moment after the push.
        for wait in 0 5 20; do
          sleep "$wait"
          if change=$(fetch "refs/pull/$PULL/merge") && is_trial_merge "$change"; then break; fi
          change=
        done
        if [[ -z $change ]]; then
          echo "::error title=podledger::GitHub has no trial merge of this push. Resolve any conflict, and run again."
          exit 2
        fi
        echo "change=$change" >> "$GITHUB_OUTPUT"
      fi

      revision=${BASE:-${PULL_BASE:-$GROUP_BASE}}
      if [[ $revision == none || -z $revision ]]; then exit 0; fi
      if [[ -z $BASE ]] && { is_trial_merge "$change" ||
        [[ $GITHUB_REF == refs/pull/*/merge && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; }; then
        # Its first parent may be newer than the event's base.
        revision=$(parent "$change" 1)
      fi
      commit=$(git rev-parse --verify --quiet --end-of-options "$revision^{commit}" || fetch "${revision#origin/}")
      if [[ -z $BASE && $(git rev-parse "$change") == "$PULL_HEAD" ]]; then
        # The branch itself lacks what its base has gained since, which is no part of the change.
        commit=$(git merge-base "$commit" HEAD || echo "$commit")
      fi
      echo "commit=$(git rev-parse --short=12 "$commit")" >> "$GITHUB_OUTPUT"

  - id: judge
    name: Run podledger
    shell: bash
    env:
      PYTHON: ${{ steps.python.outputs.python-path }}
      SOURCES: ${{ inputs.sources }}
      STATE: ${{ inputs.state }}
      FAIL_ON: ${{ inputs.fail-on }}
      IGNORE: ${{ inputs.ignore }}
      FETCH: ${{ inputs.fetch }}
      ARGS: ${{ inputs.args }} ${{ inputs.check-args }}
      EVENT: ${{ github.event_name }}
      HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
      CHANGE: ${{ steps.base.outputs.change }}
      COMMIT: ${{ steps.base.outputs.commit }}
    run: |
      export LD_LIBRARY_PATH=${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
      words=(--output=github ${FAIL_ON:+"--fail-on=$FAIL_ON"})
      read -ra rules <<< "${IGNORE//[$'\n',]/ }"
      for rule in "${rules[@]}"; do words+=("--ignore=$rule"); done
      if [[ $FETCH != false ]]; then words+=(--fetch); fi
      read -ra more <<< "${ARGS//$'\n'/ }"
      while read -r path; do words+=(${path:+"--filename=$path"}); done <<< "$SOURCES"
      while read -r path; do words+=(${path:+"--state=$path"}); done <<< "$STATE"
      report=$(mktemp "$RUNNER_TEMP/podledger-comment.XXXXXX")
      if [[ -n $COMMIT ]]; then words+=("--base=$COMMIT" "--comment=$report"); fi

      refuse() { echo "::error title=podledger::$1"; echo "status=2" >> "$GITHUB_OUTPUT"; exit 0; }
      if [[ $EVENT == pull_request_target && $HEAD_REPOSITORY != "$GITHUB_REPOSITORY" ]]; then
        # This job holds the repository's secrets, and the files are a stranger's.
        if [[ " ${more[*]} " == *" --allow-commands "* ]]; then
          refuse "--allow-commands would run a fork's commands with this repository's secrets. Use pull_request."
        fi
        if [[ $(git diff --raw --no-renames "${COMMIT:-HEAD}" "${CHANGE:-HEAD}") =~ :[0-7]{6}\ 120000 ]]; then
          refuse "A fork's symbolic link could lead to this job's secrets. Use pull_request for this change."
        fi
      fi
      if [[ -n $CHANGE ]]; then
        # Later steps must find the base's files again, and never run the change's.
        before=$(git symbolic-ref --quiet --short HEAD || git rev-parse HEAD)
        trap 'git -c core.hooksPath=/dev/null checkout --quiet "$before" --' EXIT
        git -c core.hooksPath=/dev/null checkout --quiet --no-overwrite-ignore --detach "$CHANGE"
      fi

      status=0
      "$RUNNER_TEMP/podledger/bin/podledger" check "${words[@]}" "${more[@]}" < /dev/null || status=$?
      if [[ -n $COMMIT && $status -le 1 ]]; then
        cat "$report" >> "$GITHUB_STEP_SUMMARY"
        echo "report=$report" >> "$GITHUB_OUTPUT"
      fi
      echo "status=$status" >> "$GITHUB_OUTPUT"

  - id: comment
    name: Keep what the change does in a comment
    if: inputs.comment == 'true' && steps.judge.outputs.report && github.event.pull_request.number
    shell: bash
    env:
      GH_TOKEN: ${{ inputs.token }}
      GH_ENTERPRISE_TOKEN: ${{ inputs.token }}
      COMMENT_ID: ${{ inputs.comment-id }}
      PULL: ${{ github.event.pull_request.number }}
      REPORT: ${{ steps.judge.outputs.report }}
    run: |
      export GH_HOST=${GITHUB_SERVER_URL#*://}
      export MARK="<!-- podledger ${COMMENT_ID//[^[:alnum:]]/_} -->"
      {
        echo "$MARK"
        if [[ -s $REPORT ]]; then cat "$REPORT"; else echo "This pull request no longer changes any workload."; fi
      } > "$REPORT.comment"
      issues=repos/$GITHUB_REPOSITORY/issues

      post() {
        earlier=$(gh api --paginate "$issues/$PULL/comments" --jq '.[] | select(.body | startswith(env.MARK)) | .id') \
          || return
        if [[ -n $earlier ]]; then
          gh api --silent --method PATCH "$issues/comments/${earlier##*$'\n'}" --field "body=@$REPORT.comment"
        elif [[ -s $REPORT ]]; then
          gh api --silent --method POST "$issues/$PULL/comments" --field "body=@$REPORT.comment"
        fi
      }
      # The token of a pull request from a fork can only read, which is no fault of the change.
      post || echo "::warning title=podledger::No comment was written: it needs pull-requests: write. See the summary."

  - id: verdict
    name: Pass or fail
    shell: bash
    env:
      STATUS: ${{ steps.judge.outputs.status }}
    run: exit "$STATUS"
