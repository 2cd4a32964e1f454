#include "symbolizer/names/cxx_name_cost.h"

#include <vector>

#include "symbolizer/names/cxx_name_tree.h"

namespace corescope {
namespace {

using Component = demangle_component;

/// Null where there is none. The type says which member of the union is in use.
std::pair<const Component*, const Component*> children_of(const Component& node) {
  switch (node.type) {
    case DEMANGLE_COMPONENT_NAME:
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
    case DEMANGLE_COMPONENT_FUNCTION_PARAM:
    case DEMANGLE_COMPONENT_SUB_STD:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_EXTENDED_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_FIXED_TYPE:
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_CHARACTER:
    case DEMANGLE_COMPONENT_NUMBER:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE: return {};
    case DEMANGLE_COMPONENT_CTOR: return {node.u.s_ctor.name, nullptr};
    case DEMANGLE_COMPONENT_DTOR: return {node.u.s_dtor.name, nullptr};
    case DEMANGLE_COMPONENT_EXTENDED_OPERATOR: return {node.u.s_extended_operator.name, nullptr};
    case DEMANGLE_COMPONENT_LAMBDA:
    case DEMANGLE_COMPONENT_DEFAULT_ARG: return {node.u.s_unary_num.sub, nullptr};
    default: return {node.u.s_binary.left, node.u.s_binary.right};
  }
}

/// The template that a function's name ends in, below its qualifiers; null if there is none.
const Component* template_named_by(const Component* name) {
  while (name != nullptr && name->type != DEMANGLE_COMPONENT_TEMPLATE) {
    if (name->type == DEMANGLE_COMPONENT_QUAL_NAME) return nullptr;
    const auto [left, right] = children_of(*name);
    name = name->type == DEMANGLE_COMPONENT_LOCAL_NAME ? right : left;
  }
  return name;
}

/// Visits a component each time that it is referred to, by a substitution or as a template's parameter. The
/// printer's search for a pack does that too, and so does its printing of packs that are empty.
class PrintingWalk {
 public:
  bool ends_within(const Component* tree, size_t most_steps) {
    push({tree});
    while (!pending_.empty() && steps_ <= most_steps) {
      const Visit next = pending_.back();
      pending_.pop_back();
      visit(next);
    }
    return steps_ <= most_steps;
  }

 private:
  struct Visit {
    const Component* node = nullptr;
    size_t scope = 0;
    const Component* enclosing_template = nullptr;
  };
  /// Says what a template parameter stands for.
  struct Scope {
    const Component* instance = nullptr;
    size_t outer = 0;
  };

  void push(const Visit& visit) {
    if (visit.node != nullptr) pending_.push_back(visit);
  }

  size_t scope_of(const Component* instance, size_t outer) {
    if (instance == nullptr) return outer;
    scopes_.push_back({instance, outer});
    return scopes_.size() - 1;
  }

  void visit(const Visit& at) {
    ++steps_;
    const auto [left, right] = children_of(*at.node);
    Visit first{left, at.scope, at.enclosing_template};
    Visit second{right, at.scope, at.enclosing_template};
    switch (at.node->type) {
      case DEMANGLE_COMPONENT_TEMPLATE: first.enclosing_template = second.enclosing_template = at.node; break;
      case DEMANGLE_COMPONENT_TYPED_NAME: second.scope = scope_of(template_named_by(left), at.scope); break;
      case DEMANGLE_COMPONENT_CONVERSION: first.scope = scope_of(at.enclosing_template, at.scope); break;
      case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
        first.node = argument_of(scopes_[at.scope].instance, at.node->u.s_number.number);
        first.scope = scopes_[at.scope].outer;
        break;
      default: break;
    }
    push(first);
    push(second);
  }

  const Component* argument_of(const Component* instance, long position) {
    const Component* list = instance == nullptr ? nullptr : children_of(*instance).second;
    for (; list != nullptr && position > 0; --position, ++steps_) list = children_of(*list).second;
    return list == nullptr ? nullptr : children_of(*list).first;
  }

  std::vector<Visit> pending_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
  size_t steps_ = 0;
};

}  // namespace

bool is_cheap_to_parse(std::string_view cxx_name) {
  // libiberty's own limit, which it applies only where it parses and prints in one call. Its parser recurses.
  constexpr size_t kLongestName = DEMANGLE_RECURSION_LIMIT / 2;
  if (cxx_name.size() > kLongestName) return false;
  // In the type of a conversion operator, "cv", the arguments after a template parameter, as in "T0_I", are
  // parsed twice. Each that is nested in another doubles the work.
  constexpr size_t kMostParsedTwice = 6;
  size_t parsed_twice = 0;
  for (size_t at = cxx_name.find("cv"); (at = cxx_name.find("_I", at)) != std::string_view::npos; ++at)
    parsed_twice += cxx_name[cxx_name.find_last_not_of("0123456789", at - 1)] == 'T' ? 1 : 0;
  return parsed_twice <= kMostParsedTwice;
}

bool is_cheap_to_print(const demangle_component* tree, size_t most_steps) {
  return PrintingWalk().ends_within(tree, most_steps);
}

}  // namespace corescope
