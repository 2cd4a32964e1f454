#include <csignal>

#include "cli/command.h"
#include "cli/mcp/http_rules.h"
#include "cli/mcp/http_transport.h"
#include "cli/mcp/stdio_transport.h"
#include "cli/option_values.h"
#include "cli/selection_options.h"
#include "formats/text/console.h"

namespace corescope {
namespace {

struct McpArguments : RecordingArguments {
  OptionText listen, token_file;
};

int run_mcp(const McpArguments& arguments) {
  const auto where = arguments.listen ? std::optional(loopback_address(*arguments.listen)) : std::nullopt;
  if (where && !arguments.token_file)
    throw UsageError(
        "--listen needs --token-file, since every local user can reach loopback; make one with `(umask 077; "
        "head -c 24 /dev/urandom | base64 > token)`");
  if (!where && arguments.token_file) throw UsageError("--token-file is for --listen; give both or neither");
  if (!where && arguments.path == "-")
    throw UsageError("standard input carries the protocol, so it cannot be REC too; give a file");
  const std::string token = where ? read_token(arguments.token_file.value_or("")) : "";
  Evidence evidence(arguments.path, arguments.import_options(), arguments.selection);
  end_progress();
  McpServer server(evidence);
  std::signal(SIGPIPE, SIG_IGN);
  if (where)
    serve_http(server, *where, token, [](const std::string& url) { print_notice("listening on " + url); });
  if (!where) serve_stdio(server);
  return 0;
}

}  // namespace

Command mcp_command() {
  const auto given = std::make_shared<McpArguments>();
  std::vector<Option> options = given->fleet_options(given->path_and_zone_options());
  std::erase_if(options,
                [](const Option& option) { return option.names == "--tz" || option.names == "--utc"; });
  options.front() = {
      "REC", "",
      "A recording or a fleet, which may still be growing. With none, each tool samples for some seconds",
      &given->path};
  options.insert(options.begin() + 1,
                 {{"--listen", "ADDRESS:PORT",
                   "Serve HTTP on loopback, such as 127.0.0.1:3001, and not standard input", &given->listen},
                  {"--token-file", "FILE", "The bearer token for --listen, in a file that only you can read",
                   &given->token_file}});
  return {"mcp", "Answer a model's questions about a recording or this host, by the Model Context Protocol",
          std::move(options), [given] { return run_mcp(*given); }};
}

}  // namespace corescope
