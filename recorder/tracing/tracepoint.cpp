#include "recorder/tracing/tracepoint.h"

#include <traceevent/event-parse.h>

#include <memory>

#include "formats/bytes/byte_reader.h"
#include "formats/bytes/file.h"
#include "recorder/host/proc_files.h"

namespace corescope {

std::string find_tracefs(const HostPaths& paths) {
  const std::string mounts = read_file(paths.proc + "/self/mountinfo").value_or("");
  if (std::string tracefs = mount_point_of(mounts, "tracefs"); !tracefs.empty()) return tracefs;
  if (const std::string debugfs = mount_point_of(mounts, "debugfs"); !debugfs.empty())
    return debugfs + "/tracing";
  throw Error("tracefs is not mounted; `mount -t tracefs tracefs /sys/kernel/tracing` does that");
}

Tracepoint::Tracepoint(const std::string& tracefs, const std::string& name) {
  const std::string path = fmt::format("{}/events/{}/format", tracefs, name);
  const auto format = read_file(path);
  if (!format) throw Error("{}: {}", path, errno_text(errno));
  ::tep_set_loglevel(TEP_LOG_NONE);
  const std::unique_ptr<tep_handle, void (*)(tep_handle*)> handle(::tep_alloc(), ::tep_free);
  tep_event* event = nullptr;
  ::tep_parse_format(handle.get(), &event, format->data(), format->size(), "corescope");
  if (event == nullptr) throw Error("{}: its content is not as the kernel writes it", path);
  id_ = static_cast<uint64_t>(event->id);
  for (const tep_format_field* field = event->format.fields; field != nullptr; field = field->next)
    fields_[field->name] = {static_cast<size_t>(field->offset), static_cast<size_t>(field->size),
                            (field->flags & TEP_FIELD_IS_DYNAMIC) != 0};
}

const Tracepoint::Field& Tracepoint::field_named(std::string_view name) const {
  const auto found = fields_.find(name);
  if (found == fields_.end()) throw MalformedData("a tracepoint has no field {}", name);
  return found->second;
}

int64_t Tracepoint::number(std::string_view record, std::string_view field) const {
  const Field& place = field_named(field);
  ByteReader in(record);
  in.bytes(place.offset);
  return place.size == sizeof(int64_t) ? in.fixed<int64_t>() : in.fixed<int32_t>();
}

std::string Tracepoint::text(std::string_view record, std::string_view field) const {
  Field place = field_named(field);
  if (place.is_dynamic) {
    const auto location = static_cast<uint32_t>(number(record, field));
    place = {location & 0xffff, location >> 16};
  }
  ByteReader in(record);
  in.bytes(place.offset);
  return std::string(ByteReader(in.bytes(place.size)).c_string());
}

}  // namespace corescope
