//! A table of things that HTTP clients come back for, and that go when they do not.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::Hash;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

pub struct Lingering<K, V>(Rc<RefCell<HashMap<K, Entry<V>>>>);

struct Entry<V> {
    value: Rc<V>,
    used: Instant,
    _timer: AbortOnDropHandle<()>,
}

impl<K, V> Default for Lingering<K, V> {
    fn default() -> Self {
        Self(Rc::default())
    }
}

impl<K: Clone + Eq + Hash + 'static, V: 'static> Lingering<K, V> {
    pub fn get(&self, key: &K) -> Option<Rc<V>> {
        let mut entries = self.0.borrow_mut();
        let entry = entries.get_mut(key)?;
        entry.used = Instant::now();
        Some(entry.value.clone())
    }

    /// Keeps a value until it has been neither asked for nor held elsewhere for `patience`. If the
    /// key is taken, the value that is there stays and is returned.
    pub fn keep(&self, key: K, value: Rc<V>, patience: impl Fn(&V) -> Duration + 'static) -> Rc<V> {
        if let Some(earlier) = self.get(&key) {
            return earlier;
        }
        let (table, own) = (Rc::downgrade(&self.0), key.clone());
        let due = move || {
            let table = table.upgrade()?;
            let mut entries = table.borrow_mut();
            let (entry, now) = (entries.get_mut(&own)?, Instant::now());
            if Rc::strong_count(&entry.value) > 1 {
                entry.used = now;
            }
            let due = Some(entry.used + patience(&entry.value)).filter(|due| *due > now);
            due.or_else(|| entries.remove(&own).and(None))
        };
        let timer = actix::spawn(async move {
            while let Some(due) = due() {
                tokio::time::sleep_until(due).await;
            }
        });
        self.0
            .borrow_mut()
            .insert(key, Entry { value: value.clone(), used: Instant::now(), _timer: AbortOnDropHandle::new(timer) });
        value
    }

    pub fn remove(&self, key: &K) -> Option<Rc<V>> {
        self.0.borrow_mut().remove(key).map(|entry| entry.value)
    }
}
