#include "formats/import/pprof_profile.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>
#include <array>

#include "formats/error.h"

namespace corescope {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

/// The fields of Profile.
enum class PprofField : uint32_t {
  sample_type = 1,
  sample,
  mapping,
  location,
  function,
  string,
  time = 9,
  duration,
  period_type,
  period,
  comment,
};

/// The richest profilers write about twenty of each.
constexpr size_t kMaxSampleTypes = 256;
constexpr size_t kMaxLabels = 1024;
constexpr size_t kKeptComments = 16;

[[noreturn]] void refuse_pprof(std::string_view fault) {
  throw MalformedData("it is a pprof file that is cut or damaged: {}; copy it again", fault);
}

pbf_reader fields_of(std::string_view message) { return {message.data(), message.size()}; }

// protozero only asserts that a field has the type that it is read as, so these check.

uint64_t number_field(pbf_reader& in) {
  if (in.wire_type() != pbf_wire_type::varint) throw protozero::unknown_pbf_wire_type_exception();
  return in.get_uint64();
}

std::string_view bytes_field(pbf_reader& in) {
  if (in.wire_type() != pbf_wire_type::length_delimited) throw protozero::unknown_pbf_wire_type_exception();
  const protozero::data_view view = in.get_view();
  return {view.data(), view.size()};
}

/// Writers may pack a repeated field, or give each number by itself.
template <class Number>
void append_numbers(pbf_reader& in, std::vector<Number>& numbers) {
  if (in.wire_type() == pbf_wire_type::length_delimited) {
    for (const uint64_t number : in.get_packed_uint64()) numbers.push_back(static_cast<Number>(number));
  } else {
    numbers.push_back(static_cast<Number>(number_field(in)));
  }
}

/// The fields from 1 to `kCount`, which must be numbers. One that is absent is 0.
template <size_t kCount>
std::array<uint64_t, kCount> leading_numbers(std::string_view message) {
  std::array<uint64_t, kCount> numbers{};
  for (pbf_reader in = fields_of(message); in.next();) {
    if (in.tag() > kCount) {
      in.skip();
    } else {
      uint64_t& number = numbers[in.tag() - 1];
      number = number_field(in);
    }
  }
  return numbers;
}

std::string_view string_at(const PprofProfile& profile, uint64_t position) {
  if (position >= profile.strings.size()) refuse_pprof("a name is missing");
  return profile.strings[position];
}

template <class Entry>
void add_entry(absl::flat_hash_map<uint64_t, Entry>& table, uint64_t id, Entry entry) {
  const auto [place, is_new] = table.try_emplace(id);
  if (id == 0 || !is_new) refuse_pprof("an id is 0 or is used twice");
  place->second = std::move(entry);
}

/// Finds the strings and the rows. Returns the length of the fields that are whole.
size_t index_profile(std::string_view bytes, PprofProfile& profile) {
  size_t whole = 0;
  try {
    for (pbf_reader in = fields_of(bytes); in.next(); whole = bytes.size() - in.length()) {
      switch (PprofField{in.tag()}) {
        case PprofField::string: profile.strings.push_back(bytes_field(in)); break;
        case PprofField::sample: profile.rows.push_back(bytes_field(in)); break;
        default: in.skip();
      }
    }
  } catch (const protozero::exception&) {
    profile.is_cut = true;
  }
  return whole;
}

PprofValueType parse_value_type(const PprofProfile& profile, std::string_view message) {
  const auto [type, unit] = leading_numbers<2>(message);
  return {string_at(profile, type), string_at(profile, unit)};
}

void add_mapping(PprofProfile& profile, std::string_view message) {
  const auto [id, start, limit, offset, path, build_id] = leading_numbers<6>(message);
  if (profile.mappings.empty()) profile.main_program = string_at(profile, path);
  add_entry(profile.mappings, id, {start, offset, string_at(profile, path), string_at(profile, build_id)});
}

void add_function(PprofProfile& profile, std::string_view message) {
  const auto [id, name, system_name, file] = leading_numbers<4>(message);
  const std::string_view readable = string_at(profile, name);
  add_entry(profile.functions, id,
            {readable.empty() ? string_at(profile, system_name) : readable, string_at(profile, file)});
}

void add_location(PprofProfile& profile, std::string_view message) {
  const auto [id, mapping, address] = leading_numbers<3>(message);
  PprofLocation location{mapping, address, {}};
  for (pbf_reader in = fields_of(message); in.next(/*line*/ 4);) {
    const auto [function, line] = leading_numbers<2>(bytes_field(in));
    location.lines.push_back({function, line <= UINT32_MAX ? static_cast<uint32_t>(line) : 0});
  }
  add_entry(profile.locations, id, std::move(location));
}

void read_tables(std::string_view bytes, PprofProfile& profile) {
  std::vector<uint64_t> comments;
  for (pbf_reader in = fields_of(bytes); in.next();) {
    switch (PprofField{in.tag()}) {
      case PprofField::sample_type:
        if (profile.sample_types.size() == kMaxSampleTypes) refuse_pprof("it has too many sample types");
        profile.sample_types.push_back(parse_value_type(profile, bytes_field(in)));
        break;
      case PprofField::mapping: add_mapping(profile, bytes_field(in)); break;
      case PprofField::location: add_location(profile, bytes_field(in)); break;
      case PprofField::function: add_function(profile, bytes_field(in)); break;
      case PprofField::time: profile.time_nanos = static_cast<int64_t>(number_field(in)); break;
      case PprofField::duration: profile.duration_nanos = static_cast<int64_t>(number_field(in)); break;
      case PprofField::period_type: profile.period_type = parse_value_type(profile, bytes_field(in)); break;
      case PprofField::period: profile.period = static_cast<int64_t>(number_field(in)); break;
      case PprofField::comment: append_numbers(in, comments); break;
      default: in.skip();
    }
  }
  comments.resize(std::min(comments.size(), kKeptComments));
  for (const uint64_t comment : comments) profile.comments.push_back(string_at(profile, comment));
}

void check_locations(PprofProfile& profile) {
  for (auto& [id, location] : profile.locations) {
    // pprof itself takes a mapping that is not there for none.
    if (!profile.mappings.contains(location.mapping)) location.mapping = 0;
    for (const PprofLine& line : location.lines) {
      if (!profile.functions.contains(line.function)) refuse_pprof("a function is missing");
    }
  }
}

/// Its two tags are control characters, so no text passes for one.
bool is_value_type(std::string_view message) {
  size_t fields = 0;
  for (pbf_reader in = fields_of(message); in.next(); in.skip(), ++fields) {
    if (in.tag() > 3 || in.wire_type() != pbf_wire_type::varint) return false;
  }
  return fields != 0;
}

}  // namespace

bool is_pprof(std::string_view start) {
  // A writer may put its types last, so a long run of rows counts too.
  constexpr size_t kConvincingRows = 1000;
  constexpr uint32_t kHighestField = 31;
  size_t rows = 0;
  try {
    for (pbf_reader in = fields_of(start); rows < kConvincingRows && in.next();) {
      if (in.tag() > kHighestField) return false;
      const PprofField field{in.tag()};
      if (field == PprofField::sample_type) return is_value_type(bytes_field(in));
      if (field <= PprofField::string && in.wire_type() != pbf_wire_type::length_delimited) return false;
      rows += field == PprofField::sample ? 1 : 0;
      in.skip();
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return rows == kConvincingRows;
}

PprofProfile parse_pprof(std::string_view bytes) {
  PprofProfile profile;
  try {
    read_tables(bytes.substr(0, index_profile(bytes, profile)), profile);
  } catch (const protozero::exception&) {
    refuse_pprof("an entry cannot be decoded");
  }
  if (profile.sample_types.empty()) refuse_pprof("it has no sample type");
  check_locations(profile);
  return profile;
}

void decode_pprof_row(const PprofProfile& profile, std::string_view bytes, PprofRow& row) {
  row.locations.clear();
  row.values.clear();
  row.labels.clear();
  try {
    for (pbf_reader in = fields_of(bytes); in.next();) {
      if (in.tag() == 1) {
        append_numbers(in, row.locations);
      } else if (in.tag() == 2) {
        append_numbers(in, row.values);
      } else if (in.tag() == 3) {
        if (row.labels.size() == kMaxLabels) refuse_pprof("a sample has too many labels");
        const auto [key, text, number, unit] = leading_numbers<4>(bytes_field(in));
        row.labels.push_back({string_at(profile, key), string_at(profile, text), static_cast<int64_t>(number),
                              string_at(profile, unit)});
      } else {
        in.skip();
      }
    }
  } catch (const protozero::exception&) {
    refuse_pprof("a sample cannot be decoded");
  }
  if (row.values.size() != profile.sample_types.size())
    refuse_pprof("a sample has not one value of each type");
  if (!std::ranges::all_of(row.locations, [&](uint64_t id) { return profile.locations.contains(id); }))
    refuse_pprof("a location is missing");
}

}  // namespace corescope
