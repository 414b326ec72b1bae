// Compiled by the optimised compilers. No profile was recorded on it.
#include <deque>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <queue>
#include <set>
#include <variant>
struct Node;
using Value = std::variant<long, double, std::shared_ptr<Node>>;
struct Node {
  virtual ~Node() = default;
  std::deque<Value> children;
  std::function<double(double, double)> combine;
};
double evaluate(const Value &value) {
  return std::visit([](auto &held) -> double {
    if constexpr (std::is_arithmetic_v<std::decay_t<decltype(held)>>) return held;
    else return std::accumulate(held->children.begin(), held->children.end(), 0.0,
                                [&](double sum, auto &child) { return held->combine(sum, evaluate(child)); });
  }, value);
}
std::optional<double> cheapest_leaf(std::shared_ptr<Node> root) {
  std::priority_queue<std::pair<double, Node *>> open;
  std::set<Node *> seen;
  root->children.emplace_front(std::make_shared<Node>());
  for (open.emplace(0, root.get()); !open.empty();) {
    auto [cost, node] = open.top();
    open.pop();
    if (node->children.empty()) return -cost;
    for (auto &child : node->children)
      if (auto *next = std::get_if<2>(&child); next && seen.insert(next->get()).second)
        open.emplace(cost - evaluate(child), next->get());
  }
  return {};
}
