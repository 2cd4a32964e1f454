#pragma once

#include <span>

#include "cli/output/results.h"

namespace corescope {

/// One argument of a tool. Its schema and its check both come from this.
struct Parameter {
  enum class Type : uint8_t { text, integer, time, list };

  std::string_view name;
  Type type = Type::text;
  std::string_view description;
  /// Of a text, with "|" between them; empty if it is free.
  std::string_view choices;
  int64_t least = 0;
  int64_t most = 0;
  bool required = false;
};

/// Thrown for arguments that do not fit a tool's schema.
class InvalidArguments : public Error {
 public:
  using Error::Error;
};

Json input_schema(std::span<const Parameter> parameters);
void check_arguments(std::span<const Parameter> parameters, const Json& arguments);
/// An argument that has passed that check, as the values of a command line's flag. None if it is absent.
std::vector<std::string> flag_values(const Json& arguments, const Parameter& parameter);

}  // namespace corescope
