#pragma once

#include "cli/http/http_server.h"
#include "cli/mcp/protocol.h"

namespace corescope {

/// The value of --listen. Throws `UsageError` for anything but loopback.
ListenAddress loopback_address(const std::string& text);

/// Streamable HTTP at /mcp, until SIGINT or SIGTERM. `listening` gets the URL. Throws if it cannot listen.
void serve_http(McpServer& server, const ListenAddress& where, const std::string& token,
                const std::function<void(const std::string&)>& listening);

}  // namespace corescope
