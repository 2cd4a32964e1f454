#include "viewer/model/files.h"

#include <filesystem>

#include "analysis/export/export.h"
#include "analysis/sources/output_guard.h"
#include "analysis/views/callers.h"
#include "answers/diff_answer.h"
#include "answers/words/caveat_words.h"
#include "formats/picture/flame_svg.h"
#include "formats/text/console.h"
#include "formats/text/printable.h"
#include "formats/text/quantities.h"
#include "formats/text/scanning.h"

namespace corescope {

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

std::unique_ptr<Saving> start_saving_svg(Document& document, const std::string& path,
                                         const std::function<void()>& wake) {
  check_output(document.recording(), path);
  const Tab tab = document.options.tab;
  const auto difference = tab == Tab::diff ? document.difference() : nullptr;
  if (document.is_selecting() || (tab == Tab::diff && (!difference || !difference->error.empty() ||
                                                       difference->request.after != document.question())))
    throw Error("there is no finished graph to save; select something, and wait for it");
  const Query& query = document.profile()->request.query;
  std::string title = describe_cpus(query.cpus);
  if (document.recording().has_times()) title += ", " + document.style().range(query.span);
  if (query.kinds != kBusyKinds) title += ", " + describe_kinds(query.kinds);
  if (query.wants_waits()) title += ", " + describe_state(query);
  if (const std::string filters = describe_filters(query); !filters.empty()) title += ", " + filters;
  const auto save = [=, profile = document.profile()](const ChoreReport& /*report*/) {
    if (difference) {
      write_file(path, flame_svg(difference->result.flame,
                                 title + (difference->request.before ? ", against the baseline"
                                                                     : ", against the usual"),
                                 difference_notes(difference->result, shell_wording())));
    } else {
      std::vector<std::string> caveats = describe_caveats(profile->result.caveats);
      std::ranges::move(describe_shortening(profile->result.tree), std::back_inserter(caveats));
      write_file(path, tab == Tab::bottom_up
                           ? flame_svg(bottom_up(profile->result.tree), title + ", bottom-up", caveats)
                           : flame_svg(profile->result.tree, title, caveats));
    }
    return "Saved " + path;
  };
  return std::make_unique<Saving>(path, save, wake);
}

std::unique_ptr<Saving> start_saving_extract(const Document& document, const std::string& path,
                                             const std::function<void()>& wake) {
  check_output(document.recording(), path);
  Question question = document.question();
  // Without its idle ticks, an extract could not tell idle from lost.
  if (question.query.kinds == kBusyKinds) question.query.kinds.set();
  const auto save = [=, warn = document.live().warn()](const ChoreReport& report) {
    OutputFile out(path, 0600);
    const uint64_t samples =
        extract_segment(Inquiry(*question.recording, warn), question.query, WalkedEvents::all, out,
                        [&](double share) { report(static_cast<uint64_t>(share * 1000), 1000); });
    out.finish();
    return fmt::format("Saved {} in {}", counted(samples, "sample"), path);
  };
  return std::make_unique<Saving>(path, save, wake);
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
