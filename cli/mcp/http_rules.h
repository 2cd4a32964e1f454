// What Streamable HTTP asks of a request, and what keeps other users and web pages out. No socket is
// involved.
#pragma once

#include <map>

#include "cli/http/http_server.h"
#include "cli/mcp/protocol.h"

namespace corescope {

struct HttpReply {
  unsigned status = 200;
  Json body;  ///< Null for none.
  std::map<std::string, std::string> fields;
};

HttpReply http_refusal(unsigned status, const std::string& reason);

/// Decided before the body is read. Empty if the request may go on.
std::optional<HttpReply> refuse_head(const HttpHead& head, const std::string& token);
HttpReply answer_post(McpServer& server, const HttpHead& head, std::string_view body,
                      const std::stop_token& stop);

/// Throws unless the file is this user's alone and holds a fit token.
std::string read_token(const std::string& path);

}  // namespace corescope
