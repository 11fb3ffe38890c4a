"""How lists of vendors head their columns."""

_HEADERS = {
    "code": "廠商代號 廠商代碼 廠商編號 供應商代號 供應商代碼 供應商編號 代號 代碼 編號 "
    "供应商代码 供应商编号 供应商编码 代码 编号 编码 VendorCode VendorNo SupplierCode SupplierNo "
    "Lieferantennummer Lieferantennr Kreditorennummer Kreditor",
    "name": "廠商名稱 廠商全名 供應商名稱 公司名稱 名稱 供应商名称 公司名称 单位名称 名称 "
    "VendorName SupplierName Company Firma Lieferant",
    "aliases": "廠商簡稱 供應商簡稱 簡稱 別名 供应商简称 简称 别名 ShortName Kurzname",
    "tax_number": "統一編號 統編 稅號 税号 纳税人识别号 统一社会信用代码 TaxID VATNumber VATID "
    "UStIdNr Steuernummer",
    "address": "地址 公司地址 營業地址 Adresse Anschrift",
    "country": "國家 國別 国家 国别 Land",
    "email": "電子郵件 電子信箱 信箱 电子邮件 电子邮箱 邮箱",
    "tax_rate": "稅率 税率 MwSt",
    "terms": "付款條件 付款条件 账期 PaymentTerms Zahlungsbedingungen Zahlungsziel",
    "bank.holder": "戶名 帳戶名稱 户名 账户名称 AccountHolder AccountName Kontoinhaber",
    "bank.account": "帳號 銀行帳號 匯款帳號 账号 银行账号 IBAN AccountNumber Kontonummer",
    "bank.bank_code": "銀行代碼 銀行代號 银行代码 联行号 BIC SWIFT BLZ",
}
HEADERS = {field: words.split() for field, words in _HEADERS.items()}
