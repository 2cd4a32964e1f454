// Rows as ClickHouse's RowBinary has them. A row's type lists its columns once, and the tables, the
// statements, the writing and the reading all follow from that list.
#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "formats/bytes/byte_reader.h"
#include "formats/bytes/byte_writer.h"
#include "formats/model/ids.h"
#include "formats/model/time.h"

namespace corescope {

struct IgnoreColumn {
  void operator()(std::string_view /*name*/, auto /*member*/) const {}
};

/// Calls its argument with the name and the member of each column. A member that is a row has its own
/// columns, after a dot. In a list of rows, each of those is an array.
template <class Type>
concept HasColumns = requires { Type::columns(IgnoreColumn()); };

template <class Type>
concept IsList = std::same_as<Type, std::vector<typename Type::value_type>>;

struct Column {
  std::string name;
  std::string type;
};

template <class Type>
void describe_value(const std::string& name, int arrays, std::vector<Column>& out) {
  if constexpr (HasColumns<Type>) {
    Type::columns([&]<class Member, class Owner>(std::string_view own, Member Owner::*) {
      describe_value<Member>(fmt::format("{}{}{}", name, name.empty() ? "" : ".", own), arrays, out);
    });
  } else if constexpr (IsList<Type>) {
    describe_value<typename Type::value_type>(name, arrays + 1, out);
  } else {
    std::string type = "String";
    if constexpr (std::is_floating_point_v<Type>) {
      type = fmt::format("Float{}", 8 * sizeof(Type));
    } else if constexpr (std::is_unsigned_v<Type> || std::same_as<Type, CpuId>) {
      type = fmt::format("UInt{}", 8 * sizeof(Type));
    } else if constexpr (!std::same_as<Type, std::string>) {
      type = fmt::format("Int{}", 8 * sizeof(Type));
    }
    for (; arrays > 0; --arrays) type = fmt::format("Array({})", type);
    out.push_back({name, type});
  }
}

template <class Row>
std::vector<Column> columns_of(const std::string& prefix = {}) {
  std::vector<Column> columns;
  describe_value<Row>(prefix, 0, columns);
  return columns;
}

template <class Type>
void write_value(ByteWriter& out, const Type& value) {
  if constexpr (HasColumns<Type>) {
    Type::columns([&](std::string_view, auto member) { write_value(out, value.*member); });
  } else if constexpr (std::same_as<Type, std::string>) {
    out.string(value);
  } else if constexpr (!IsList<Type>) {
    out.fixed(value);
  } else if constexpr (HasColumns<typename Type::value_type>) {
    Type::value_type::columns([&](std::string_view, auto member) {
      out.varint(value.size());
      for (const auto& item : value) write_value(out, item.*member);
    });
  } else {
    out.varint(value.size());
    for (const auto& item : value) write_value(out, item);
  }
}

template <class Type>
void read_value(ByteReader& in, Type& value);

template <class Item>
void read_list(ByteReader& in, std::vector<Item>& list) {
  if constexpr (HasColumns<Item>) {
    bool is_first = true;
    Item::columns([&](std::string_view, auto member) {
      const size_t count = in.count();
      if (std::exchange(is_first, false)) list.resize(count);
      if (count != list.size()) ByteReader::fail("the columns of a list differ in length");
      for (Item& item : list) read_value(in, item.*member);
    });
  } else if constexpr (std::is_unsigned_v<Item>) {
    const std::string_view bytes = in.bytes(in.count() * sizeof(Item));
    list.resize(bytes.size() / sizeof(Item));
    std::ranges::copy(bytes, reinterpret_cast<char*>(list.data()));
  } else {
    list.resize(in.count());
    for (Item& item : list) read_value(in, item);
  }
}

/// Throws `MalformedData`.
template <class Type>
void read_value(ByteReader& in, Type& value) {
  if constexpr (HasColumns<Type>) {
    Type::columns([&](std::string_view, auto member) { read_value(in, value.*member); });
  } else if constexpr (IsList<Type>) {
    read_list(in, value);
  } else if constexpr (std::same_as<Type, std::string>) {
    value = in.string();
  } else if constexpr (std::same_as<Type, bool>) {
    value = in.fixed<uint8_t>() != 0;
  } else if constexpr (std::same_as<Type, CpuId>) {
    value = std::min(in.fixed<CpuId>(), kUnknownCpu);
  } else if constexpr (std::same_as<Type, Nanos>) {
    value = std::clamp(Nanos(in.fixed<int64_t>()), -kMaxTime, kMaxTime);
  } else if constexpr (std::same_as<Type, WallTime>) {
    value = WallTime(std::clamp(Nanos(in.fixed<int64_t>()), 0ns, kMaxTime));
  } else {
    value = in.fixed<Type>();
  }
}

template <class Type>
Type read_whole(std::string_view bytes) {
  ByteReader in(bytes);
  Type value{};
  read_value(in, value);
  return value;
}

}  // namespace corescope
