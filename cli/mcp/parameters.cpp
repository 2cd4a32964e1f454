#include "cli/mcp/parameters.h"

#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "formats/text/printable.h"

namespace corescope {
namespace {

constexpr size_t kLongestArgument = 1024;

std::vector<std::string> choices_of(const Parameter& parameter) {
  return absl::StrSplit(std::string(parameter.choices), '|', absl::SkipEmpty());
}

Json schema_of(const Parameter& parameter) {
  const Json text{{"type", "string"}, {"maxLength", kLongestArgument}};
  const Json integer{{"type", "integer"}};
  switch (parameter.type) {
    case Parameter::Type::integer:
      return {{"type", "integer"}, {"minimum", parameter.least}, {"maximum", parameter.most}};
    case Parameter::Type::time: return {{"anyOf", Json::array({text, Json{{"type", "number"}}})}};
    case Parameter::Type::list:
      return {{"anyOf", Json::array({text, integer, Json{{"type", "array"}, {"items", integer}}})}};
    case Parameter::Type::text: break;
  }
  return parameter.choices.empty() ? text : Json{{"type", "string"}, {"enum", choices_of(parameter)}};
}

bool is_whole(const Json& value) {
  return value.is_number() && std::abs(value.get<double>()) < 1e15 &&
         value == std::floor(value.get<double>());
}

/// Empty if it fits.
std::string what_is_wanted(const Parameter& parameter, const Json& value) {
  const bool is_text = value.is_string() && value.get_ref<const std::string&>().size() <= kLongestArgument;
  switch (parameter.type) {
    case Parameter::Type::integer:
      return is_whole(value) && value >= parameter.least && value <= parameter.most
                 ? ""
                 : fmt::format("a whole number from {} to {}", parameter.least, parameter.most);
    case Parameter::Type::time:
      return is_text || value.is_number() ? "" : "a time as a string, or Unix seconds";
    case Parameter::Type::list:
      return is_text || is_whole(value) || (value.is_array() && std::ranges::all_of(value, is_whole))
                 ? ""
                 : "a whole number, an array of them, or a string such as \"3,8\"";
    case Parameter::Type::text: break;
  }
  if (parameter.choices.empty())
    return is_text ? "" : fmt::format("a string of at most {} bytes", kLongestArgument);
  const std::vector<std::string> choices = choices_of(parameter);
  return is_text && std::ranges::count(choices, value.get<std::string>()) != 0
             ? ""
             : fmt::format("one of {}", fmt::join(choices, ", "));
}

}  // namespace

Json input_schema(std::span<const Parameter> parameters) {
  Json schema{{"type", "object"}, {"properties", Json::object()}, {"additionalProperties", false}};
  for (const Parameter& parameter : parameters) {
    (schema["properties"][parameter.name] = schema_of(parameter))["description"] = parameter.description;
    if (parameter.required) schema["required"].push_back(parameter.name);
  }
  return schema;
}

void check_arguments(std::span<const Parameter> parameters, const Json& arguments) {
  std::vector<std::string_view> names;
  for (const Parameter& parameter : parameters) {
    names.push_back(parameter.name);
    if (parameter.required && !arguments.contains(parameter.name))
      throw InvalidArguments("{} is missing; give it", parameter.name);
  }
  for (const auto& [name, value] : arguments.items()) {
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    if (parameter == parameters.end())
      throw InvalidArguments("this tool has no argument '{}'; it takes {}", shortened(printable(name), 60),
                             names.empty() ? "none" : fmt::to_string(fmt::join(names, ", ")));
    if (const std::string wanted = what_is_wanted(*parameter, value); !wanted.empty())
      throw InvalidArguments("{} cannot be {}; give {}", name, shortened(json_line(value), 60), wanted);
  }
}

std::vector<std::string> flag_values(const Json& arguments, const Parameter& parameter) {
  const auto value = arguments.find(parameter.name);
  if (value == arguments.end()) return {};
  if (value->is_string()) return {value->get<std::string>()};
  if (parameter.type == Parameter::Type::time) return {fmt::format("@{:.6f}", value->get<double>())};
  std::vector<std::string> values;
  for (const Json& number : *value) values.push_back(std::to_string(number.get<int64_t>()));
  return values;
}

}  // namespace corescope
