#pragma once

#include "symbolizer/code/process_runtimes.h"
#include "symbolizer/process/address_space.h"

namespace corescope {

/// For anonymous memory of a process with a runtime: gives it an `origin`, once, if it may be a copy of a
/// part of that runtime's file.
void suspect_copy(const AddressSpace::Range& range, const AddressSpace& code, ProcessRuntimes& runtimes);

/// Some programs copy their code onto huge pages, at the same address. For a mapping that has taken the place
/// of a file's, finds out whether it is such a copy, and makes it that file's mapping if so. True if the
/// sample is to wait for that.
bool await_origin(const std::shared_ptr<Mapping>& mapping, const std::vector<Pid>& lineage, Machine& machine,
                  Errands& errands, Attempt& attempt);

}  // namespace corescope
