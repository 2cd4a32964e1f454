#include "cli/mcp/http_transport.h"

#include <csignal>

#include "cli/mcp/http_rules.h"

namespace corescope {
namespace {

HttpResponse json_response(const HttpReply& reply) {
  HttpResponse response{reply.status, {}, reply.fields};
  if (!reply.body.is_null()) {
    response.fields["Content-Type"] = "application/json";
    response.body = json_line(reply.body);
  }
  return response;
}

}  // namespace

ListenAddress loopback_address(const std::string& text) {
  ListenAddress where = ListenAddress::parse("--listen", text);
  if (!where.is_loopback())
    throw UsageError(
        "--listen takes only a loopback address, and '{}' is none; give 127.0.0.1:{}, and reach it through "
        "an ssh tunnel",
        where.address, where.port);
  return where;
}

void serve_http(McpServer& server, const ListenAddress& where, const std::string& token,
                const std::function<void(const std::string&)>& listening) {
  HttpPort port = listen_on("--listen", where);
  HttpService service{.most_body_bytes = kMostMessageBytes, .ending_signals = {SIGINT, SIGTERM}};
  service.serving = [&listening, url = port.url + "/mcp"] { listening(url); };
  service.refusal = [](unsigned status, const std::string& reason) {
    return json_response(http_refusal(status, reason));
  };
  service.refuse_head = [&token](const HttpHead& head) {
    const std::optional<HttpReply> refusal = refuse_head(head, token);
    return refusal ? std::optional(json_response(*refusal)) : std::nullopt;
  };
  service.answer = [&server](const HttpHead& head, std::string_view body, const std::stop_token& stop) {
    return json_response(answer_post(server, head, body, stop));
  };
  serve_http(std::move(port), service);
}

}  // namespace corescope
