//! A value or a domain that is accepted reads back from its own text.

#![no_main]

use halfway_search::Domain;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((signature, text)) = halfway_fuzz::signature(bytes) else { return };
    let (text, ty) = (String::from_utf8_lossy(text), signature.result);
    match ty.parse(&text) {
        Ok(value) => {
            assert_eq!(ty.parse(&ty.hex(value.bits)).unwrap().bits, value.bits);
            // The x87's format has several patterns for some numbers, so compare the numbers.
            let (first, again) = (value.bits, ty.parse(&ty.decimal(value.bits)).unwrap().bits);
            let is_equal = ty.to_float(first).compare(ty.to_float(again)).is_some_and(|order| order.is_eq());
            assert!(is_equal || ty.agree(first, again, false));
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
    let ranges: Vec<_> = text.lines().map(str::to_owned).collect();
    match Domain::parse(&signature, &ranges) {
        Ok((domain, _)) => {
            assert_eq!(Domain::parse(&signature, &domain.ranges()).unwrap().0, domain);
            assert!(domain.contains(&domain.nth(0)) && !domain.to_string().is_empty());
        }
        Err(error) => assert!(!error.to_string().is_empty()),
    }
});
