#!/usr/bin/env bash
# Rebuild the lexicon and the classifier in sidecar/spansieve/redact/names/data/.
#
# Usage: scripts/names/build.sh WORK_FOLDER
#
# Needs Debian 12 (after apt-get update), micromamba and Python 3.11. Takes about half an hour on one core.
# A stage whose output is already in the work folder is skipped. Debian's packages are not pinned and
# training is in floating point, so a rebuild is close to the shipped files but not identical.
set -euo pipefail

scripts=$(cd "$(dirname "$0")" && pwd)
mkdir -p "${1:?name a work folder}"
cd "$1"
export NAMES_WORK=$PWD PYTHONPATH=$scripts/../../sidecar OMP_NUM_THREADS=1 HF_HUB_DISABLE_TELEMETRY=1

if [[ ! -d venv ]]; then
    python3 -m venv venv
    venv/bin/pip install --quiet -r "$scripts/requirements.txt"
fi

if [[ ! -d src/conda ]]; then
    micromamba create --quiet --yes --no-deps --prefix "$PWD/src/conda" --channel conda-forge \
        nltk_data=2022.05.27 spacy-model-en_core_web_lg=3.8.0
fi

for package in docker-doc golang-1.19-src libpython3.11-stdlib nodejs-doc python-django-doc \
    python-sklearn-doc python3-django python3-sphinx python3.11-doc wamerican-large wordnet-base; do
    if [[ ! -d src/$package ]]; then
        apt-get download "$package"
        dpkg --extract "$package"_*.deb "src/$package"
    fi
done

[[ -f labels.jsonl ]] || venv/bin/python "$scripts/label.py"
venv/bin/python "$scripts/build_lexicon.py"
venv/bin/python "$scripts/train.py"
