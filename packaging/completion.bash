# shellcheck shell=bash
# Bash completion for corescope. Where it offers nothing, bash completes file names.

_corescope() {
  # The build fills in this table.
  local -A flags_of=(
    [command]='--flag=VALUE'
  )
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} choices='' flag
  COMPREPLY=()
  if ((COMP_CWORD == 1)); then
    choices="${!flags_of[*]} --help --version"
  elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *' -- '* ]]; then
    [[ $word != -* ]] || choices=--help
    for flag in ${flags_of[${COMP_WORDS[1]}]:-}; do
      if [[ $flag == "$previous="*'|'* ]]; then
        choices=${flag#*=}
        choices=${choices//|/ }
        break
      fi
      [[ $word != -* ]] || choices+=" ${flag%%=*}"
    done
  fi
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}

complete -o default -F _corescope corescope
