#include "formats/segment/workloads_section.h"

#include "formats/segment/fields.h"
#include "formats/text/printable.h"

namespace corescope {

std::string encode_workloads(const StoredWorkloads& workloads) {
  ByteWriter out;
  out.varint(workloads.size());
  for (const auto& [cgroup, names] : workloads) {
    for (const std::string* text : {&cgroup, &names.name_space, &names.pod, &names.container})
      out.string(*text);
  }
  return out.take();
}

void decode_workloads(std::string_view bytes, StoredWorkloads& workloads) {
  ByteReader in(bytes);
  for (size_t left = in.count(); left > 0; --left) {
    std::string cgroup(in.string());
    Workload names;
    for (std::string* name : {&names.name_space, &names.pod, &names.container})
      *name = printable(in.string());
    workloads.insert_or_assign(std::move(cgroup), std::move(names));
  }
}

}  // namespace corescope
