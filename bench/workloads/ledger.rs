//! A small stack machine that runs generated programs against a ledger of accounts.
//! usage: ledger [ROUNDS]
use std::collections::BTreeMap;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) % limit
    }
}

enum Operation {
    Push(u64),
    Add,
    Load(u64),
    Store(u64),
    Audit,
}

trait Fee {
    fn charge(&self, amount: u64) -> u64;
}

struct Flat(u64);
struct Tiered(Vec<u64>);

impl Fee for Flat {
    fn charge(&self, amount: u64) -> u64 {
        amount.saturating_sub(self.0)
    }
}

impl Fee for Tiered {
    fn charge(&self, amount: u64) -> u64 {
        amount - self.0.iter().filter(|&&tier| amount > tier).count() as u64
    }
}

fn generate(random: &mut Random) -> Vec<Operation> {
    (0..200)
        .map(|_| match random.below(100) {
            0..=44 => Operation::Push(random.below(1000)),
            45..=79 => Operation::Add,
            80..=89 => Operation::Load(random.below(64)),
            90..=98 => Operation::Store(random.below(64)),
            _ => Operation::Audit,
        })
        .collect()
}

fn execute(program: &[Operation], accounts: &mut BTreeMap<u64, u64>, fee: &dyn Fee) -> u64 {
    let mut stack = Vec::new();
    for operation in program {
        match operation {
            Operation::Push(amount) => stack.push(fee.charge(*amount)),
            Operation::Add => {
                let sum = stack.pop().unwrap_or(0) + stack.pop().unwrap_or(0);
                stack.push(fee.charge(sum % 100_000));
            }
            Operation::Load(account) => stack.push(accounts.get(account).copied().unwrap_or(0)),
            Operation::Store(account) => {
                accounts.insert(*account, stack.pop().unwrap_or(0));
            }
            Operation::Audit => stack.push(format!("{:?}", accounts.values().max()).len() as u64),
        }
    }
    stack.iter().sum()
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).and_then(|text| text.parse().ok()).unwrap_or(100_000);
    let fees: [Box<dyn Fee>; 2] = [Box::new(Flat(2)), Box::new(Tiered(vec![10, 100, 1000]))];
    let mut random = Random(1);
    let mut accounts = BTreeMap::new();
    let programs: Vec<_> = (0..20).map(|_| generate(&mut random)).collect();
    let mut checksum = 0u64;
    for _ in 0..rounds {
        let fee = &fees[usize::from(random.below(50) == 0)];
        let program = &programs[random.below(20) as usize];
        checksum = checksum.wrapping_add(execute(program, &mut accounts, fee.as_ref()));
    }
    println!("{}", checksum);
}
