# shellcheck shell=bash
# Every format check and linter. javac's lints are part of each compilation.

lint() (
    local tools
    cd "$root"
    tools=$(from_pypi linters)
    say "Linting"
    cargo fmt --all --check
    cargo clippy --quiet --workspace --all-targets -- -D warnings
    maven --non-recursive checkstyle:check
    # A library is checked as part of each command that sources it, where its variables are set and used.
    find scripts .ci -type f -executable -exec "$tools/shellcheck" --external-sources --check-sourced {} +
    "$tools/ruff" format --quiet --check
    "$tools/ruff" check --quiet
    "$tools/mypy" --no-error-summary
    if command -v actionlint > /dev/null; then actionlint -shellcheck "$tools/shellcheck"; fi
)
