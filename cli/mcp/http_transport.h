#pragma once

#include "cli/mcp/protocol.h"

namespace corescope {

struct ListenAddress {
  std::string address;
  uint16_t port = 0;  ///< 0 for any that is free.

  /// "127.0.0.1:3001", "localhost:3001", "[::1]:3001" or "3001". Throws `UsageError` for anything but
  /// loopback.
  static ListenAddress parse(const std::string& text);
};

/// Streamable HTTP at /mcp, until SIGINT or SIGTERM. `listening` gets the URL. Throws if it cannot listen.
void serve_http(McpServer& server, const ListenAddress& where, const std::string& token,
                const std::function<void(const std::string&)>& listening);

}  // namespace corescope
