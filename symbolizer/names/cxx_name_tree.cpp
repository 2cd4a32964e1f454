#include "symbolizer/names/cxx_name_tree.h"

#include <array>

// libiberty's public parser, cplus_demangle_v3_components, leaves the choice between the two grammars of "sr"
// uninitialised, and never tries the other. So this calls the two functions beneath it, which the library
// exports and its header does not declare. The tests of both grammars fail if the layout of their state
// changes.

namespace corescope {

enum class UnresolvedNames : int { old_grammar = 0, new_grammar = 1, new_grammar_was_used = -1 };

struct LibibertyParser {
  const char* start;
  const char* end;
  int options;
  const char* next;
  demangle_component* components;
  int used_components;
  int most_components;
  demangle_component** substitutions;
  int used_substitutions;
  int most_substitutions;
  demangle_component* last_name;
  std::array<int, 3> expansion_and_modes;
  UnresolvedNames unresolved_names;
  std::array<int, 32> recursion_and_room_to_grow;
};

extern "C" void cplus_demangle_init_info(const char* name, int options, size_t length,
                                         LibibertyParser* parser);
extern "C" demangle_component* cplus_demangle_mangled_name(LibibertyParser* parser, int is_top_level);

CxxNameTree::CxxNameTree(const std::string& name) {
  for (const UnresolvedNames grammar : {UnresolvedNames::new_grammar, UnresolvedNames::old_grammar}) {
    LibibertyParser parser{.unresolved_names = grammar};
    cplus_demangle_init_info(name.c_str(), DMGL_NO_OPTS, name.size(), &parser);
    components_.resize(parser.most_components);
    std::vector<demangle_component*> substitutions(parser.most_substitutions);
    parser.components = components_.data();
    parser.substitutions = substitutions.data();
    root_ = cplus_demangle_mangled_name(&parser, 1);
    if (root_ != nullptr || parser.unresolved_names != UnresolvedNames::new_grammar_was_used) return;
  }
}

}  // namespace corescope
