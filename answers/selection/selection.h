#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/import/import_options.h"
#include "analysis/query/query.h"
#include "analysis/recording/recording.h"
#include "answers/selection/time_spelling.h"
#include "answers/words/shell_wording.h"

namespace corescope {

/// A selection as people type it. Each field holds the values given for one flag.
struct SelectionText {
  using Values = std::vector<std::string>;
  Values cpu, from, to, at, pid, tid, comm, cgroup, kind, event, match, hide, interpreter, tz;
  Values kallsyms, symfs, start_time, date_order;
  Values state, reason, idle_waits;
  Values hide_pid, hide_comm;
  Values pod, name_space, container, unit;
  Values host, label, stack, credentials, ca_file;
  bool utc = false;
  bool wakers = false;

  bool names_a_time() const { return !from.empty() || !to.empty() || !at.empty(); }
  bool operator==(const SelectionText&) const = default;
};

struct SelectionFlag {
  std::string_view name;
  std::string_view value;
  std::string_view help;
  SelectionText::Values SelectionText::* field;
  /// Only the commands that know of waits take the flags for them, and only those that answer for many hosts
  /// take those of `many_hosts`.
  enum class Use : uint8_t { any, import, waits, host, many_hosts, database } use = Use::any;
};

/// All but --utc and --wakers, which take no value.
inline constexpr std::array<SelectionFlag, 32> kSelectionFlags = {{
    {"cpu", "LIST", "Only these CPUs, such as 3,8-11", &SelectionText::cpu},
    {"from", "TIME",
     "From this time: 14:03:07.2, '2026-12-25 14:03:07', ISO 8601, @UNIX, mono:90.155, +12.5s or -5m",
     &SelectionText::from},
    {"to", "TIME", "Up to this time, and without it", &SelectionText::to},
    {"at", "TIME", "The second that holds this time", &SelectionText::at},
    {"pid", "LIST", "Only these processes", &SelectionText::pid},
    {"tid", "LIST", "Only these threads", &SelectionText::tid},
    {"comm", "LIST", "Only threads or processes of these names", &SelectionText::comm},
    {"cgroup", "NAME", "Only this cgroup: a path, a unit, or the id or name of a container or pod",
     &SelectionText::cgroup},
    {"pod", "LIST", "Only these pods, such as web-0, shop/web-0 or 'web-*'", &SelectionText::pod},
    {"namespace", "LIST", "Only the pods of these namespaces", &SelectionText::name_space},
    {"container", "LIST", "Only containers of these names or ids", &SelectionText::container},
    {"unit", "LIST", "Only these systemd services or scopes", &SelectionText::unit},
    {"hide-pid", "LIST", "Without these processes", &SelectionText::hide_pid},
    {"hide-comm", "LIST", "Without threads or processes of these names", &SelectionText::hide_comm},
    {"kind", "LIST", "Only these kinds: user, kernel, softirq, guest, idle or busy", &SelectionText::kind},
    {"event", "NAME", "This event, and not the recording's first", &SelectionText::event},
    {"match", "RE", "Only stacks with a function that matches", &SelectionText::match},
    {"hide", "RE", "Only stacks with no function that matches", &SelectionText::hide},
    {"interpreter", "folded|shown",
     "The frames of the interpreter that runs Python, Java or JavaScript (default folded)",
     &SelectionText::interpreter},
    {"tz", "ZONE", "Read and show times in this zone, such as Europe/Paris, or 'host'", &SelectionText::tz},
    {"kallsyms", "FILE", "A copy of the host's /proc/kallsyms, for perf.data", &SelectionText::kallsyms,
     SelectionFlag::Use::import},
    {"symfs", "DIR", "A folder with the host's programs and libraries at their paths", &SelectionText::symfs,
     SelectionFlag::Use::import},
    {"start-time", "TIME", "When the first sample was taken, for files with no wall clock",
     &SelectionText::start_time, SelectionFlag::Use::import},
    {"date-order", "dmy|mdy", "How a log or series writes a date such as 03/04/2026",
     &SelectionText::date_order, SelectionFlag::Use::import},
    {"state", "running|waiting|all", "What threads ran (default), where they waited, or both",
     &SelectionText::state, SelectionFlag::Use::waits},
    {"reason", "LIST",
     "Only waits for: lock, disk, network, pipe, sleep, child, page-fault, throttled, runnable or stopped",
     &SelectionText::reason, SelectionFlag::Use::waits},
    {"idle-waits", "aside|shown",
     "The waits of threads that have nothing to do (default: aside, for a whole machine)",
     &SelectionText::idle_waits, SelectionFlag::Use::waits},
    {"host", "LIST", "Only these hosts of a fleet; * is any text", &SelectionText::host,
     SelectionFlag::Use::host},
    {"label", "KEY=VALUE", "Only hosts with this label; may be repeated", &SelectionText::label,
     SelectionFlag::Use::many_hosts},
    {"stack", "KEY", "Only spikes with this key of a stack", &SelectionText::stack,
     SelectionFlag::Use::many_hosts},
    {"credentials", "FILE",
     "Holds the database's USER:PASSWORD (default: CLICKHOUSE_USER and CLICKHOUSE_PASSWORD)",
     &SelectionText::credentials, SelectionFlag::Use::database},
    {"ca-file", "FILE", "Trust this certificate for https, and not the system's", &SelectionText::ca_file,
     SelectionFlag::Use::database},
}};

/// The value of a flag that may be given once. `name` is as its user spells it.
std::optional<std::string> single(const SelectionText::Values& values, const std::string& name);
/// The items of all values, which commas part.
std::vector<std::string> split_lists(const SelectionText::Values& values);

/// Files are opened from a shell, so its messages name flags.
ImportOptions import_options_for(const SelectionText& text);

TimeStyle time_style_for(const SelectionText& text, const Recording& recording,
                         const Wording& words = shell_wording());
/// `host_zone` is what "host" stands for.
TimeStyle style_in_zone(const SelectionText& text, const std::string& host_zone, const Wording& words);
TimeContext time_context_for(const Recording& recording, const TimeStyle& style);

/// The parts of `resolve_selection` that need no recording. The first leaves the time and the event open. The
/// second takes from `whole` what the text leaves open, and may lie outside it.
Query resolve_filters(const SelectionText& text, const Wording& words);
WallInterval spelled_span(const SelectionText& text, TimeContext context, WallInterval whole,
                          const Wording& words);

/// Throws `UsageError` for text that cannot be read, and `Error` for a CPU, time or event that the
/// recording does not have.
Query resolve_selection(const SelectionText& text, const Recording& recording, const TimeStyle& style,
                        const Wording& words = shell_wording());
/// What resolving `text` as `query` chose without being told.
std::vector<std::string> selection_notes(const SelectionText& text, const Recording& recording,
                                         const Query& query, const Wording& words);

/// `text`, but for what `changes` has. A time there replaces all times.
SelectionText overlaid(SelectionText text, const SelectionText& changes);

}  // namespace corescope
