#pragma once

#include "formats/bytes/byte_reader.h"
#include "formats/bytes/byte_writer.h"
#include "formats/model/ids.h"
#include "formats/model/time.h"

// Values that several sections hold, with the range check that each needs.

namespace corescope {

template <class Id>
void write_id(ByteWriter& out, Id id) {
  out.varint(index_of(id));
}

template <class Id>
Id read_id(ByteReader& in, size_t limit) {
  return id_at<Id>(in.varint_below(limit));
}

inline void write_nanos(ByteWriter& out, Nanos length) { out.varint(static_cast<uint64_t>(length.count())); }

inline Nanos read_nanos(ByteReader& in, Nanos limit = kMaxTime) {
  return Nanos(in.varint_below(static_cast<uint64_t>(limit.count())));
}

}  // namespace corescope
