#include "viewer/model/files.h"

#include <fmt/format.h>

#include <filesystem>

#include "answers/diff_answer.h"
#include "answers/export_answer.h"
#include "answers/report_answer.h"
#include "answers/words/caveat_words.h"
#include "formats/picture/flame_svg.h"
#include "formats/text/console.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"
#include "viewer/model/flame_layout.h"

namespace corescope {
namespace {

using AnswerWriter = std::function<Answer(const AnswerScope&, OutputFile&, const WalkProgress&)>;

/// Asks answers/ about the document's selection, as a command would.
std::unique_ptr<Saving> start_answering(const Document& document, const std::string& path, mode_t mode,
                                        const AnswerWriter& write, const std::function<void()>& wake) {
  if (!document.selection()) throw Error("nothing is selected yet; select something, and save again");
  const Question question = document.question();
  SelectionText text;
  if (!document.zone().empty()) text.tz = {document.zone()};
  // An answer that is given no time would go to the first incident.
  if (question.recording->has_times()) text.from = {"+0s"};
  const auto save = [=, warn = document.live().warn()](const ChoreReport& report) {
    const Inquiry inquiry(*question.recording, warn);
    AnswerScope scope(inquiry, text, shell_wording());
    scope.query = question.query;
    OutputFile out(path, mode);
    const Answer answer =
        write(scope, out, [&report](double share) { report(static_cast<uint64_t>(share * 1000), 1000); });
    out.finish();
    std::vector<std::string> remarks{"Saved " + path};
    if (!answer.choice.empty()) remarks.push_back(answer.choice);
    remarks.insert(remarks.end(), answer.notes.begin(), answer.notes.end());
    return fmt::to_string(fmt::join(remarks, "; "));
  };
  return std::make_unique<Saving>(path, save, wake);
}

std::string svg_of_profile(const Profile& profile, bool is_bottom_up, const std::string& title,
                           std::span<const std::string> focus) {
  std::vector<std::string> caveats = describe_caveats(profile.caveats);
  std::ranges::move(describe_shortening(profile.tree), std::back_inserter(caveats));
  if (!is_bottom_up) return flame_svg(profile.tree, title, caveats, node_of(profile.tree, focus));
  const FlameTree inverted = bottom_up(profile.tree);
  return flame_svg(inverted, title + ", bottom-up", caveats, node_of(inverted, focus));
}

}  // namespace

std::unique_ptr<Opening> start_opening(const std::string& path, const SelectionText& text,
                                       const ViewOptions& options, const std::function<void()>& wake) {
  const auto open = [=](const ChoreReport& report) {
    ImportOptions import = import_options_for(text);
    import.progress = [&report](const std::string& name, uint64_t done, uint64_t total) {
      show_progress(name, done, total);
      report(done, total);
    };
    auto document = std::make_unique<Document>(path, import, text, options, wake);
    end_progress();
    return document;
  };
  return std::make_unique<Opening>(path, open, wake);
}

std::unique_ptr<Saving> start_writing(const std::string& path, std::function<std::string()> make_bytes,
                                      const std::function<void()>& wake) {
  const auto save = [path, make_bytes = std::move(make_bytes)](const ChoreReport& /*report*/) {
    write_file(path, make_bytes());
    return "Saved " + path;
  };
  return std::make_unique<Saving>(path, save, wake);
}

std::unique_ptr<Saving> start_saving_svg(Document& document, const std::string& path,
                                         const std::function<void()>& wake) {
  const Tab tab = document.options.tab;
  const auto difference = tab == Tab::diff ? document.difference() : nullptr;
  if (document.is_selecting() || (tab == Tab::diff && (!difference || !difference->error.empty() ||
                                                       difference->request != document.difference_request())))
    throw Error("there is no finished graph to save; select something, and wait for it");
  const Query& query = document.profile()->request.query;
  std::string title = describe_cpus(query.cpus);
  if (document.recording().has_times()) title += ", " + document.style().range(query.span);
  if (query.kinds != kBusyKinds) title += ", " + describe_kinds(query.kinds);
  if (query.wants_waits()) title += ", " + describe_state(query);
  if (const std::string filters = describe_filters(query); !filters.empty()) title += ", " + filters;
  if (difference)
    title += document.baseline ? ", against " + short_title(document, document.baseline->query)
                               : ", against the usual";
  const bool is_bottom_up = tab == Tab::bottom_up || (tab == Tab::tree && document.options.is_inverted);
  const auto make = [=, profile = document.profile(), focus = document.options.focus] {
    if (!difference) return svg_of_profile(profile->result, is_bottom_up, title, focus);
    const FlameDifference& flame = difference->result.flame;
    return flame_svg(flame, title, difference_notes(difference->result, shell_wording()),
                     node_of(flame.tree, focus));
  };
  return start_writing(path, make, wake);
}

std::unique_ptr<Saving> start_saving_extract(const Document& document, const std::string& path,
                                             const std::function<void()>& wake) {
  const auto write = [](const AnswerScope& scope, OutputFile& out, const WalkProgress& progress) {
    return answer_extract(scope, out, progress, ExtractReach::with_context);
  };
  return start_answering(document, path, 0600, write, wake);
}

std::unique_ptr<Saving> start_saving_report(const Document& document, const std::string& path,
                                            const std::function<void()>& wake) {
  ReportRequest request{.view_command = document.view_command()};
  if (document.baseline) request.baseline = document.baseline->query;
  const auto write = [request](const AnswerScope& scope, OutputFile& out, const WalkProgress& progress) {
    return answer_report(scope, request, out, progress);
  };
  return start_answering(document, path, 0666, write, wake);
}

std::unique_ptr<Saving> start_exporting(const Document& document, std::string_view format,
                                        const std::string& path, const std::function<void()>& wake) {
  const ExportRequest request{*std::ranges::find(kExportFormats, format, &ExportFormat::name)};
  const auto write = [request](const AnswerScope& scope, OutputFile& out, const WalkProgress& progress) {
    return answer_export(scope, request, out, progress);
  };
  return start_answering(document, path, 0666, write, wake);
}

std::string short_title(const Document& document, const Query& query) {
  std::string title = describe_cpus(query.cpus);
  if (document.recording().has_times())
    title += fmt::format(" from {}, for {}", document.style().time_of_day(query.span.start, 1),
                         format_duration(query.span.length()));
  const std::string filters = describe_filters(query);
  return filters.empty() ? title : title + ", " + filters;
}

std::vector<FolderEntry> folder_entries(const std::string& folder) {
  std::vector<FolderEntry> entries;
  for (std::string& name : list_folder(folder)) {
    struct stat status{};
    if (name.starts_with('.') || ::stat(fmt::format("{}/{}", folder, name).c_str(), &status) != 0) continue;
    if (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode))
      entries.push_back({std::move(name), S_ISDIR(status.st_mode), static_cast<uint64_t>(status.st_size)});
  }
  std::ranges::sort(entries, [](const FolderEntry& a, const FolderEntry& b) {
    return std::tie(b.is_folder, a.name) < std::tie(a.is_folder, b.name);
  });
  return entries;
}

std::string typed_path(std::string_view text) {
  text = trimmed(text);
  if (text.size() > 1 && text.front() == text.back() && (text.front() == '"' || text.front() == '\''))
    text = text.substr(1, text.size() - 2);
  if (constexpr std::string_view kScheme = "file://"; text.starts_with(kScheme))
    text.remove_prefix(kScheme.size());
  const char* const home = std::getenv("HOME");
  return home != nullptr && (text == "~" || text.starts_with("~/")) ? home + std::string(text.substr(1))
                                                                    : std::string(text);
}

}  // namespace corescope
