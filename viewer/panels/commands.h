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
};

/// In the order of their keys, from 1.
inline constexpr auto kLayerChoices = std::to_array<LayerChoice>({
    {"busy", HeatLayer::samples, kBusyKinds, Shortcut::layer_busy},
    {"user", HeatLayer::samples, only(SampleKind::user), Shortcut::layer_user},
    {"kernel", HeatLayer::samples, only(SampleKind::kernel), Shortcut::layer_kernel},
    {"softirq", HeatLayer::samples, only(SampleKind::softirq), Shortcut::layer_softirq},
    {"steal", HeatLayer::steal, kBusyKinds, Shortcut::layer_steal},
    {"iowait", HeatLayer::iowait, kBusyKinds, Shortcut::layer_iowait},
    {"interrupts", HeatLayer::interrupts, kBusyKinds, Shortcut::layer_interrupts},
    {"frequency", HeatLayer::frequency, kBusyKinds, Shortcut::layer_frequency},
    {"queue wait", HeatLayer::wait, kBusyKinds, Shortcut::layer_wait},
});

inline constexpr auto kZoneChoices = std::to_array<std::pair<const char*, const char*>>(
    {{"", "Local time"}, {"UTC", "UTC"}, {"host", "The host's time"}});

bool offers_zone(const Document& document, const std::string& zone);

/// Returns what to tell the user, if anything. Throws if a command cannot be followed.
std::string apply_commands(Document& document, const Desktop& desktop);

}  // namespace corescope
