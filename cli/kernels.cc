// swath kernels
#include "commands.h"
#include "json.h"
#include "swath/machine.h"

namespace swath::cli {
namespace {

Json to_json(const KernelTable& table) {
  Json kernels = Json::array();
  for (const KernelInfo& kernel : table.kernels) {
    kernels.push_back({{"name", kernel.name}, {"tier", kernel.tier}, {"usable", kernel.usable}});
  }
  return {{"family", table.family}, {"kernels", kernels}};
}

// One line for each tier, whose kernels are next to each other in the table.
void print_family(const KernelTable& table) {
  std::vector<std::vector<std::string>> rows;
  for (const KernelInfo& kernel : table.kernels) {
    const std::string tier = kernel.usable ? kernel.tier : "(" + kernel.tier + ")";
    if (rows.empty() || rows.back()[0] != tier) {
      rows.push_back({tier, kernel.name});
    } else {
      rows.back()[1] += " " + kernel.name;
    }
  }
  print("\n" + table.family);
  print_table("ll", rows);
}

}  // namespace

void kernels_command(const Context& context, bool json) {
  const CpuInfo cpu = cpu_info();
  const std::vector<KernelTable> tables = kernel_tables(context);
  if (json) {
    Json families = Json::array();
    for (const KernelTable& table : tables) families.push_back(to_json(table));
    return print(to_text({{"tiers", cpu.tiers},
                          {"cores", cpu.cores},
                          {"l1_bytes", cpu.l1_bytes},
                          {"l2_bytes", cpu.l2_bytes},
                          {"isa", context.isa()},
                          {"threads", context.threads()},
                          {"families", families}}));
  }
  print(formatted("CPU: %s; %s; L1 %" PRId64 " KiB, L2 %" PRId64 " KiB", joined(cpu.tiers).c_str(),
                  counted(cpu.cores, "core").c_str(), cpu.l1_bytes >> 10, cpu.l2_bytes >> 10));
  print("In use: " + describe(context));
  print("The first kernel that accepts a problem is chosen. Tiers in brackets are out of reach.");
  for (const KernelTable& table : tables) print_family(table);
}

}  // namespace swath::cli
