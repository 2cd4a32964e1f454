// Any bytes as an MCP message, if they start with a brace, or else as an HTTP request that carries one.
// The server answers from a kept recording, so nothing samples this host, and there is no socket.

#include <absl/strings/ascii.h>

#include "cli/mcp/evidence.h"
#include "cli/mcp/http_rules.h"
#include "cli/output/results.h"
#include "formats/text/scanning.h"
#include "tests/fuzz/expect.h"

namespace corescope {
namespace {

McpServer& server_of_kept_recording() {
  static Evidence evidence(CORESCOPE_TESTS_FOLDER "/recordings/v1-stolen-core", {});
  static McpServer server(evidence);
  return server;
}

bool reads_this_host(const RpcMessage& message) {
  return message.text_of("name") == "run_queue" || message.text_of("name") == "capabilities";
}

void check_reply(const Json& reply) {
  const std::string line = json_line(reply);
  expect(Json::accept(line) && line.find('\n') == std::string::npos, "a reply is one line of JSON");
  expect(reply.contains("result") != reply.contains("error"), "a reply is a result or an error");
  expect(!reply.contains("id") || !reply["id"].is_null(), "an id that is unknown is left out");
  // The server gives this code for an exception that no tool meant to throw.
  if (reply.contains("error"))
    expect(reply["error"]["code"].get<RpcCode>() != RpcCode::internal_error, line.c_str());
}

void send_message(std::string_view text) {
  const RpcMessage message = RpcMessage::parse(text);
  if (!message.refusal.is_null()) check_reply(message.refusal);
  if (!message.is_request() || reads_this_host(message)) return;
  const Json reply = server_of_kept_recording().answer(message, kHandshakeRevisions.front(), {});
  check_reply(reply);
  expect(reply["id"] == message.id, "a reply has the id of its request");
}

/// Takes the lines up to the first empty one.
HttpHead take_http_head(std::string_view& rest) {
  std::string_view line = take_until(rest, '\n');
  HttpHead head{std::string(take_word(line)), std::string(take_word(line)), {}};
  while (!(line = take_until(rest, '\n')).empty()) {
    const std::string name = absl::AsciiStrToLower(std::string(take_until(line, ':')));
    head.fields[name] = trimmed(line);
  }
  return head;
}

void send_over_http(std::string_view rest) {
  const std::string token = "a-token-for-fuzzing";
  const HttpHead head = take_http_head(rest);
  if (const auto refusal = refuse_head(head, token)) {
    expect(refusal->status >= 400, "a refusal has the status of one");
    check_reply(refusal->body);
    return;
  }
  expect(head.field("authorization").ends_with(" " + token), "only the token lets a request in");
  if (reads_this_host(RpcMessage::parse(rest))) return;
  const HttpReply reply = answer_post(server_of_kept_recording(), head, rest, {});
  if (reply.status != 202) check_reply(reply.body);
}

}  // namespace
}  // namespace corescope

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  if (text.starts_with('{')) {
    corescope::send_message(text);
  } else {
    corescope::send_over_http(text);
  }
  return 0;
}
