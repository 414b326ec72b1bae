// Builds a document, and takes it through text, CBOR and a patch.
#include <nlohmann/json.hpp>

using nlohmann::json;

int main() {
  json orders = json::array();
  for (int i = 0; i < 4000; i++) {
    json order = {{"id", i * 7919}, {"paid", i % 3 == 0}, {"price", i % 977 / 7.0}, {"note", nullptr}};
    order["buyer"] = "Caf\xc3\xa9 \"" + std::to_string(i % 211) + "\"\n";
    for (int line = 0; line < i % 6; line++) order["lines"].push_back({{"part", -line * i}, {"unit", "box"}});
    orders.push_back(std::move(order));
  }
  for (int turn = 0; turn < 6; turn++) {
    json copy = json::parse(orders.dump(turn % 2 ? 2 : -1));
    if (json::from_cbor(json::to_cbor(copy)) != orders) return 1;
    for (size_t i = turn; i < copy.size(); i += 9) copy[i]["note"] = turn;
    if (orders.patch(json::diff(orders, copy)) != copy) return 1;
  }
}
