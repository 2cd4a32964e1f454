// The words of the command line. The window and `top` use them too, since their users have a shell.
#pragma once

#include <functional>

#include "answers/words/wording.h"

namespace corescope {

const Wording& shell_wording();

/// "@1798212791.200000", which every front reads back to the microsecond.
std::string exact_spelling(WallTime time);
/// Quoted, if a shell would read it otherwise.
std::string shell_word(const std::string& text);
/// " REC --cpu 3 ...": the arguments that select the same again, quoted for a shell. The span is exact to the
/// microsecond.
std::string selection_arguments(const Query& query, const Recording& recording);
/// The command that opens the window on that very selection, and not on a spike or a saved selection.
std::string view_command_for(const Query& query, const Recording& recording);
/// Of those arguments, the ones that describe the query and take a value, without their dashes and unquoted.
using FlagValues = std::vector<std::pair<std::string_view, std::string>>;
FlagValues selection_flags(const Query& query, const Recording& recording);

/// A `NoteSink` for standard error.
void print_note(const Note& note);
/// As `run_reporting_errors`, with the remedy of a `Refusal`.
int run_in_shell(const std::function<int()>& program);

}  // namespace corescope
