#pragma once

#include "cli/mcp/protocol.h"

namespace corescope {

/// A message on each line of standard input and output. Returns when the input has ended and all is answered.
void serve_stdio(McpServer& server);

}  // namespace corescope
