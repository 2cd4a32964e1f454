// Opening and saving, which both take long enough to need a thread.
#pragma once

#include "viewer/model/chore.h"
#include "viewer/model/document.h"

namespace corescope {

using Opening = Chore<std::unique_ptr<Document>>;
/// Gives a line for the user.
using Saving = Chore<std::string>;

std::unique_ptr<Opening> start_opening(const std::string& path, const SelectionText& text,
                                       const ViewOptions& options, const std::function<void()>& wake);

std::unique_ptr<Saving> start_writing(const std::string& path, std::function<std::string()> make_bytes,
                                      const std::function<void()>& wake);
/// The flame graph of the document's tab, with its zoom.
std::unique_ptr<Saving> start_saving_svg(Document& document, const std::string& path,
                                         const std::function<void()>& wake);
/// With all CPUs and the time around the selection, so that it gives the same answers.
std::unique_ptr<Saving> start_saving_extract(const Document& document, const std::string& path,
                                             const std::function<void()>& wake);
std::unique_ptr<Saving> start_saving_report(const Document& document, const std::string& path,
                                            const std::function<void()>& wake);
/// `format` is the name of one of `kExportFormats`.
std::unique_ptr<Saving> start_exporting(const Document& document, std::string_view format,
                                        const std::string& path, const std::function<void()>& wake);

/// "CPU 3 from 14:03:07.250, for 2 s, comm nginx".
std::string short_title(const Document& document, const Query& query);

struct FolderEntry {
  std::string name;
  bool is_folder = false;
  uint64_t size = 0;
};

/// Folders first, and without hidden names.
std::vector<FolderEntry> folder_entries(const std::string& folder);
/// With "~/" for the home folder, and without the spaces, quotes or "file://" that pasting brings along.
std::string typed_path(std::string_view text);

}  // namespace corescope
