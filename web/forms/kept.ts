// What was entered into forms that are not on the screen. It can hold secrets, so it stays in the tab's memory.

const FORMS_LIMIT = 100;

/** Returns a function that gives the state of the form with a key, and begins one if there is none. */
export function keptForms<T>(): (key: string, begin: () => T) => T {
  /** The one that was drawn longest ago comes first. */
  const forms = new Map<string, T>();
  return (key, begin) => {
    const state = forms.get(key) ?? begin();
    forms.delete(key);
    forms.set(key, state);
    for (const oldest of forms.keys()) {
      if (forms.size <= FORMS_LIMIT) break;
      forms.delete(oldest);
    }
    return state;
  };
}
