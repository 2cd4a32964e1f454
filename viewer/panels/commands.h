// What shortcuts and menus do to a document.
#pragma once

#include "viewer/model/document.h"
#include "viewer/panels/desktop.h"

namespace corescope {

struct LayerChoice {
  const char* name;
  HeatLayer layer;
  KindSet kinds;
  Shortcut shortcut;
  char key;
  ThreadState state = ThreadState::running;
};

inline constexpr auto kLayerChoices = std::to_array<LayerChoice>({
    {"busy", HeatLayer::samples, kBusyKinds, Shortcut::layer_busy, '1'},
    {"waiting", HeatLayer::samples, kBusyKinds, Shortcut::layer_waiting, '0', ThreadState::waiting},
    {"user", HeatLayer::samples, only(SampleKind::user), Shortcut::layer_user, '2'},
    {"kernel", HeatLayer::samples, only(SampleKind::kernel), Shortcut::layer_kernel, '3'},
    {"softirq", HeatLayer::samples, only(SampleKind::softirq), Shortcut::layer_softirq, '4'},
    {"steal", HeatLayer::steal, kBusyKinds, Shortcut::layer_steal, '5'},
    {"iowait", HeatLayer::iowait, kBusyKinds, Shortcut::layer_iowait, '6'},
    {"interrupts", HeatLayer::interrupts, kBusyKinds, Shortcut::layer_interrupts, '7'},
    {"frequency", HeatLayer::frequency, kBusyKinds, Shortcut::layer_frequency, '8'},
    {"queue wait", HeatLayer::wait, kBusyKinds, Shortcut::layer_wait, '9'},
});

struct ExportChoice {
  Shortcut shortcut;
  std::string_view format;
  const char* label;
  const char* file;  ///< The name that is suggested.
};

inline constexpr auto kExportChoices = std::to_array<ExportChoice>({
    {Shortcut::export_perfetto, "perfetto", "For Perfetto…", "trace.json"},
    {Shortcut::export_speedscope, "speedscope", "For speedscope…", "profile.speedscope.json"},
    {Shortcut::export_pprof, "pprof", "For pprof…", "profile.pb.gz"},
    {Shortcut::export_perf_script, "perf-script", "As the text of perf script…", "perf.script.txt"},
    {Shortcut::export_csv, "csv", "As CSV…", "samples.csv"},
    {Shortcut::export_json_lines, "jsonl", "As JSON Lines…", "samples.jsonl"},
});

inline constexpr auto kZoneChoices = std::to_array<std::pair<const char*, const char*>>(
    {{"", "Local time"}, {"UTC", "UTC"}, {"host", "The host's time"}});

bool offers_zone(const Document& document, const std::string& zone);

/// Returns what to tell the user, if anything. Throws if a command cannot be followed.
std::string apply_commands(Document& document, const Desktop& desktop);

}  // namespace corescope
