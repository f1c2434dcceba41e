// A workload for Duktape (ES5): it sorts, uses JSON and regular expressions, and catches errors.
/* exported work */

var seed = 1;

function random(limit) {
  seed = (seed * 16807) % 2147483647;
  return seed % limit;
}

function makeOrders(count) {
  var orders = [];
  for (var i = 0; i < count; i++) {
    orders.push({
      id: i,
      price: random(10000),
      mail: "user" + random(1000) + (random(8) ? "@" : " at ") + "host" + random(20) + ".example",
    });
  }
  return orders;
}

function hostOf(order, throwing) {
  var match = /^(\w+)@(\w+)\.\w+$/.exec(order.mail);
  if (!match && throwing) {
    throw new TypeError("bad address in order " + order.id);
  }
  return match ? match[2].replace(/[a-z]+/g, "") : "0";
}

function work(rounds, throwing) {
  var sum = 0;
  var errors = 0;
  for (var round = 0; round < rounds; round++) {
    var orders = JSON.parse(JSON.stringify(makeOrders(200)));
    orders.sort(function (a, b) {
      return a.price - b.price || a.id - b.id;
    });
    orders.forEach(function (order, rank) {
      try {
        sum = (sum + rank * order.price + Number(hostOf(order, throwing))) % 1000003;
      } catch (error) {
        errors += error instanceof TypeError;
      }
    });
  }
  return "checksum " + sum + ", " + errors + " errors caught";
}
