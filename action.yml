name: podledger
description: Fail a pull request whose Pods Kubernetes would refuse or not roll out, and comment with what it costs.
inputs:
  sources:
    description: Files, folders or charts, one on each line.
    default: .
  state:
    description: What the cluster already has, such as a snapshot, one path on each line.
    default: ""
  args:
    description: More options for both check and diff, parted by spaces. Quotes mean nothing here.
    default: ""
  check-args:
    description: More options for check alone, such as --fail-on warning.
    default: ""
  base:
    description: >-
      The revision to compare with, or none to fail for old findings too and write no comment.
      By default the base of the pull request, and none for any other event.
    default: ""
  comment:
    description: Whether to keep the diff in a comment on the pull request. It needs pull-requests write.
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
    uses: actions/setup-python@v5
    with:
      python-version: "3.11"
      update-environment: false

  - id: install
    name: Install podledger
    shell: bash
    env:
      PYTHON: ${{ steps.python.outputs.python-path }}
    run: |
      "$PYTHON" -m venv "$RUNNER_TEMP/podledger"
      "$RUNNER_TEMP/podledger/bin/pip" install --quiet --constraint "$GITHUB_ACTION_PATH/requirements-dev.txt" \
        "$GITHUB_ACTION_PATH"

  - id: base
    name: Find the revision to compare with
    shell: bash
    env:
      BASE: ${{ inputs.base }}
      PULL_BASE: ${{ github.event.pull_request.base.sha }}
    run: |
      if [[ $BASE == none || -z $BASE$PULL_BASE ]]; then exit 0; fi
      revision=${BASE:-$PULL_BASE}
      if [[ -z $BASE && $GITHUB_REF == refs/pull/*/merge && $(git rev-parse HEAD) == "$GITHUB_SHA" ]]; then
        # This is GitHub's trial merge. Its first parent may be newer than the event's base.
        revision=$(git cat-file commit HEAD | sed -n '2s/^parent //p')
      fi
      if ! commit=$(git rev-parse --verify --quiet --end-of-options "$revision^{commit}"); then
        depth=()
        if [[ $(git rev-parse --is-shallow-repository) == true ]]; then depth=(--depth=1); fi
        git fetch --quiet --no-tags "${depth[@]}" --end-of-options origin "${revision#origin/}"
        commit=$(git rev-parse 'FETCH_HEAD^{commit}')
      fi
      echo "commit=$(git rev-parse --short=12 "$commit")" >> "$GITHUB_OUTPUT"

  - id: judge
    name: Run check and diff
    shell: bash
    env:
      SOURCES: ${{ inputs.sources }}
      STATE: ${{ inputs.state }}
      ARGS: ${{ inputs.args }}
      CHECK_ARGS: ${{ inputs.check-args }}
      COMMIT: ${{ steps.base.outputs.commit }}
    run: |
      podledger=$RUNNER_TEMP/podledger/bin/podledger
      read -ra shared <<< "${ARGS//$'\n'/ }"
      read -ra for_check <<< "${CHECK_ARGS//$'\n'/ }"
      while read -r path; do shared+=(${path:+"--filename=$path"}); done <<< "$SOURCES"
      while read -r path; do shared+=(${path:+"--state=$path"}); done <<< "$STATE"
      shared+=(${COMMIT:+"--base=$COMMIT"})

      check=0
      "$podledger" check "${shared[@]}" "${for_check[@]}" --output=github < /dev/null || check=$?
      diff=0
      if [[ -n $COMMIT && $check -le 1 ]]; then
        report=$(mktemp "$RUNNER_TEMP/podledger-diff.XXXXXX")
        "$podledger" diff "${shared[@]}" --output=markdown < /dev/null > "$report" || diff=$?
        if ((diff <= 1)); then
          # A comment holds 65,536 characters. A line that is cut is dropped.
          if (($(wc -c < "$report") > 60000)); then
            printf '%s\n\nThe rest is too long for a comment.\n' "$(head -c 60000 "$report" | sed '$d')" > "$report.cut"
            mv "$report.cut" "$report"
          fi
          cat "$report" >> "$GITHUB_STEP_SUMMARY"
          echo "report=$report" >> "$GITHUB_OUTPUT"
        elif grep -q '"base-unreadable"' <("$podledger" check "${shared[@]}" "${for_check[@]}" --output=json); then
          # The change that mends a broken main branch must be able to pass.
          echo "::warning title=podledger::There is no diff, since $COMMIT cannot be read. The log says why."
          diff=0
        fi
      fi
      if ((diff)); then echo "::error title=podledger::diff failed this change. The summary or the log says why."; fi
      echo "status=$((check > diff ? check : diff))" >> "$GITHUB_OUTPUT"

  - id: comment
    name: Keep the diff in a comment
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
      { echo "$MARK"; cat "$REPORT"; } > "$REPORT.comment"
      issues=repos/$GITHUB_REPOSITORY/issues

      post() {
        earlier=$(gh api --paginate "$issues/$PULL/comments" --jq '.[] | select(.body | startswith(env.MARK)) | .id') \
          || return
        if [[ -n $earlier ]]; then
          gh api --silent --method PATCH "$issues/comments/${earlier##*$'\n'}" --field "body=@$REPORT.comment"
        else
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
